"""Controls: releases that an audit must reject, and inexpensive baselines that a method must outperform."""
