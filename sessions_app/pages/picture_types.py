"""The pictures that a browser can show, with the media type for each suffix."""

BITMAPS = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".ico": "image/x-icon",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".webp": "image/webp",
}
PICTURES = BITMAPS | {".svg": "image/svg+xml"}
