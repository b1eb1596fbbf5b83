"""What the thesis says of each figure, as data that a result can confirm or contradict."""
