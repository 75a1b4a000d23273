"""Reports and tables as web pages, each one file that needs no network."""
