import pytest

from nmt.text.profile import SideProfile
from nmt.text.sentences import SentenceSplitter

PROFILE = SideProfile(abbreviations=["inkl"], starters=["Eine"], words=["dann"])


# Model-written. A bar marks each end.
@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("de", "Ein Hund rennt.| Wer singt?| Sie!| „Geh.“| Gut."),
        ("de", "Äpfel bzw. Birnen für ca. 20 Kinder, inkl. Gäste, z. B. Anna."),
        ("de", "Der 3. Platz von J. Meier.| Nummer 12.| Eine Frau, Kinder usw.| Eine Katze."),
        ("de", "„Halt!“ ruft er in datei.txt hinein ... Und geht."),
        ("de", "ein hund bzw. wolf rennt.| eine frau singt."),
        ("de", "EIN HUND BZW. WOLF RENNT.| EINE FRAU SINGT."),
        ("en", "Dr. Brown of the U.S. Army came.| He left."),
        ("de", "Er ist 12.| Dann kommt der 13. Gast."),
        ("en", "1.| He is 12.| Anna is 14."),
        ("en", "a dog runs .| a woman sings ."),
        ("fr", "« Il part. »| Elle reste !| Bien."),
        ("zh", "我们去北京。|他说：“好。”|你呢？|“走！”"),
        ("am", "ሰላም ነው።| እንዴት ነህ?| ደህና ነኝ።|እሺ"),
        ("hi", "डॉ. शर्मा घर गए।| क्या वे आएँगे?| हाँ।"),
        ("ar", "ذهب الولد.| هل أنت بخير؟| نعم، أنا بخير."),
        ("el", "Τι κάνεις;| Καλά."),
        ("src", "One thing; Another.| More."),
    ],
)
def test_sentences_end_where_a_reader_would_end_them(language, marked):
    text = marked.replace("|", "")
    ends = list(SentenceSplitter(PROFILE, language).ends(text))
    assert "|".join(text[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)) == marked
