"""The catalog of outputs, and how a plain frame is recognized as the result of one."""
