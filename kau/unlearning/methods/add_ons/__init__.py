"""GraphDPO with a defence against relearning (§5.4)."""
