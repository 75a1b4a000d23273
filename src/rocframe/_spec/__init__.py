"""The spec language, and how a spec is planned, run, gated and recorded."""
