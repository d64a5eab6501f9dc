"""KAU with one part changed (Table 17 and B.11)."""
