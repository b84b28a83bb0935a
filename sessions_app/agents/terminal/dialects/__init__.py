"""One module for each program that Oda can follow in a terminal."""
