"""From strings to token ids, and from documents to sentences."""
