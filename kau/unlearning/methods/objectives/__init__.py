"""Forgetting objectives that replace only the forgetting term of KAU (Tables 2 and 18)."""
