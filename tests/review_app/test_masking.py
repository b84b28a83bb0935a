import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_app import masking
from review_app.masking import MaskedStream, Masks, Secret

VALUE = "s3cret-value-0123"


@pytest.mark.parametrize(
    "line",
    [
        f"API_KEY={VALUE}",
        f"\ufeffexport API_KEY = '{VALUE}' # mine\r\n",
        f'API_KEY="{VALUE}"\r\nDEBUG=not-a-secret-at-all\r\nSHORT_KEY=short\r\n',
        f"API_KEY={VALUE} # mine",
        f'API_KEY="-----BEGIN KEY-----\n{VALUE}\n-----END KEY-----"',
        f'API_KEY="-----BEGIN KEY-----\\n{VALUE}\\n-----END KEY-----"',
        f"DATABASE_URL=postgres://me:{VALUE}@db/shop",
        f"//npm.test/:_authToken={VALUE}",
        f"  npmAuthToken: {VALUE}",
        f"<server><password>{VALUE}</password></server>",
        f"Authorization: Bearer {VALUE}",
    ],
)
def test_a_setting_as_people_write_it_gives_just_its_value(line):
    assert [secret.value for secret in masking.secrets_in(line)] == [VALUE]


SECRETS = [Secret("A", "ab" * 6), Secret("B", "ab" * 6 + "cc"), Secret("A", "c" + "b" * 11 + "a")]
PARTS = st.lists(st.sampled_from([*(secret.value for secret in SECRETS), "a", "b", "c", "ab", " ", "\n"]), max_size=12)


@given(PARTS, st.integers(1, 20))
def test_no_secret_gets_through_a_stream_however_it_is_cut_and_nothing_else_is_lost(parts, size):
    text = "".join(parts) + "."
    masks = Masks(SECRETS)
    stream = MaskedStream(masks)
    masked = "".join(stream.feed(text[start : start + size]) for start in range(0, len(text), size)) + stream.end()
    assert not any(secret.value in masked for secret in SECRETS)
    for mask, value in masks.values_behind(masked).items():
        masked = masked.replace(mask, value)
    assert masked == text


def test_the_start_of_a_secret_is_masked_only_if_a_command_could_read_it_anyway():
    guess = VALUE[:-2]
    assert Masks([Secret("KEY", VALUE)]).apply(f"{guess}… {guess}") == f"[secret:KEY]… {guess}"
    out_of_reach = Masks([Secret("KEY", VALUE, is_readable=False)])
    assert out_of_reach.apply(f"{guess}… {VALUE}") == f"{guess}… [secret:KEY]"
    assert MaskedStream(out_of_reach).feed(guess) == guess


def test_well_known_formats_are_masked_and_lines_and_tags_stay():
    tokens = ["ghp_" + "a1" * 18, "AKIA" + "A1" * 8, "sk-ant-" + "a1" * 20, "xoxb-" + "1-a" * 9, "glpat-" + "a" * 20]
    key = "-----BEGIN RSA PRIVATE KEY-----\n<td id='abcdefghijklmnopqrstuvwxyz'>" + "Ab1+" * 16 + "</td>\n"
    plain = "scikit: sk-learn-is-a-library-with-a-long-name"
    masked = masking.mask_formats("\n".join([*tokens, plain, key]))
    assert masked.split("\n")[:6] == [*["[secret:token]"] * 5, plain]
    assert masked.endswith("<td id='abcdefghijklmnopqrstuvwxyz'>[secret:private-key]</td>\n")
