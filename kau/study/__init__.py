"""The paper's experiments: config, plan, tuning, tables and figures."""
