"""Reads files as people save them: text in any usual encoding, tables, PDF, Word and Excel."""
