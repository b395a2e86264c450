"""What people and programs are told: JSON documents, and the text and CSV made from them."""
