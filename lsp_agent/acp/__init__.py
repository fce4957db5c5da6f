"""The Agent Client Protocol front end. It only translates, and it alone imports the protocol's SDK."""
