"""The tour: a scripted model for Oda's own loop, and the sample repository that it works on."""
