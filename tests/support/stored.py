from review_app.models import Blob, Manifest


def stored_bytes(owner_id):
    """What the review keeps for one person."""
    blobs = Blob.objects.filter(owner=owner_id).values_list("stored_size", flat=True)
    manifests = Manifest.objects.filter(owner=owner_id).values_list("data", flat=True)
    return sum(blobs) + sum(map(len, manifests))
