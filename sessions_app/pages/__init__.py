"""What a page shows to one viewer: rows, the timeline, the sidebar and the Inbox."""
