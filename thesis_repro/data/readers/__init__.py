"""Tables in files, each read into a DataFrame. What the columns are is decided elsewhere."""
