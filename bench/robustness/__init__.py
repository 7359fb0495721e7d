"""How much accuracy is lost when test pictures change and their leaves do not."""
