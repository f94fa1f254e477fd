"""Reading and writing: tables and saved models."""
