def text_pdf(*texts):
    pages = "".join(
        f"{10 + 2 * index} 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {11 + 2 * index} 0 R"
        "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
        f"{11 + 2 * index} 0 obj<<>>stream\nBT /F 12 Tf 50 700 Td ({text}) Tj ET\nendstream endobj\n"
        for index, text in enumerate(texts)
    )
    kids = " ".join(f"{10 + 2 * index} 0 R" for index in range(len(texts)))
    return (
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        f"2 0 obj<</Type/Pages/Kids[{kids}]/Count {len(texts)}>>endobj\n{pages}trailer<</Root 1 0 R>>"
    )
