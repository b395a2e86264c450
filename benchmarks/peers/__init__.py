"""Other job systems, with their fastest settings. They run in environments of their own."""
