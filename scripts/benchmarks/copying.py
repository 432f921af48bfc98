"""How well a German to English model copies names and numbers, and translates words and headings alone.

    python scripts/benchmarks/copying.py MODEL

The lists are model-written, and were fixed before any model was trained to copy. Do not tune against them.
"""

import re
import sys
from collections.abc import Callable, Sequence
from itertools import cycle

from harness.report import argument_parser, exit_status, header, row
from nmt import Translator

PEOPLE = """
Kowalski, Nguyen, Fatima, Okonkwo, Henrietta, Takahashi, Björn, Priyanka, Dmitri, Gonzalez, Annika, Thaddeus,
Xiaoming, Wolfgang, Isabella, Mbeki, Quentin, Leonie Brandt, Yusuf Demir, Clara Johansson
"""
PLACES = """
Heidelberg, Ouagadougou, Reykjavik, Toulouse, Osaka, Valparaiso, Zagreb, Winnipeg, Kathmandu, Lübeck,
Timbuktu, Adelaide, Krakow, Bilbao, Nairobi, Tampere, Jaipur, Utrecht, Santa Clarita, Kuala Lumpur
"""
NUMBERS = """
17, 43, 68, 94, 127, 356, 509, 782, 1066, 1987, 2031, 4400, 7215, 9038, 13579, 28004, 60221, 86400, 314159,
770123
"""

SUBJECT_FRAMES = [
    "{} spielt Gitarre auf einer Bühne.",
    "{} sitzt auf einer Bank und liest ein Buch.",
    "Am Strand wirft {} einen roten Ball.",
]
OBJECT_FRAMES = [
    "Eine Frau umarmt {}.",
    "Ein alter Mann spricht mit {} vor einem Gebäude.",
    "Zwei Kinder beobachten {} im Park.",
]
PLACE_FRAMES = [
    "Ein Mann fährt mit dem Fahrrad durch {}.",
    "Viele Menschen warten in {} auf einen Zug.",
    "Eine Straße in {} ist mit Schnee bedeckt.",
]
NUMBER_FRAMES = [
    "Ein Läufer mit der Nummer {} rennt über die Straße.",
    "{} Menschen stehen vor einem Gebäude.",
    "Eine Frau hält ein Schild, auf dem {} steht.",
]
SEVERAL_FRAMES = [  # a person, another, a place and a number
    "{0} und {1} gehen in {2} an {3} Autos vorbei.",
    "{0} gibt {1} in {2} ein Trikot mit der Nummer {3}.",
]

# Each is a source and its acceptable translations, in any letter case.
WORDS = """
Haus: house/home, Hund: dog, Katze: cat, Frau: woman, Mann: man, Kind: child/kid, Wasser: water,
Straße: street/road, Auto: car, Baum: tree, Tisch: table, Stuhl: chair, Buch: book, Fenster: window,
Tür: door, Stadt: city/town, Strand: beach, Berg: mountain, Schnee: snow, Fahrrad: bicycle/bike, Pferd: horse,
Vogel: bird, Blumen: flowers, Musik: music, Küche: kitchen, Schule: school, Brücke: bridge, Zug: train,
Boot: boat, Himmel: sky, Feuer: fire, Wald: forest/woods, Fluss: river, Kleid: dress, Schuhe: shoes,
Zeitung: newspaper/paper, Familie: family, Spiel: game/match/play, Markt: market, Bild: picture/image,
Arbeit: work/job, Kaffee: coffee, Garten: garden/yard, Rot: red, Grün: green, Klein: small/little, Alt: old,
Schwimmen: swimming/swim, Tanzen: dancing/dance, Lesen: reading/read
"""
HEADINGS = """
Roter Ball: red ball, Schwarzer Hund: black dog, Kleines Mädchen: little girl/small girl/young girl,
Alter Mann: old man, Junge Frau: young woman, Blaues Auto: blue car, Weißes Haus: white house,
Grüner Baum: green tree, Großes Gebäude: large building/big building/tall building,
Gelbe Blumen: yellow flowers, Braunes Pferd: brown horse, Blauer Himmel: blue sky,
Hohes Gras: tall grass/high grass, Lange Haare: long hair, Rotes Kleid: red dress,
Kleines Boot: small boat/little boat, Belebte Straße: busy street/crowded street/busy road,
Schwarze Katze: black cat, Weißer Vogel: white bird, Alte Brücke: old bridge,
Großer Tisch: large table/big table, Leerer Stuhl: empty chair, Offenes Fenster: open window,
Klares Wasser: clear water, Bunte Kleidung: colorful clothing/colorful clothes, Neue Schuhe: new shoes,
Grüne Jacke: green jacket, Gelber Bus: yellow bus, Dunkler Raum: dark room,
Schöner Tag: beautiful day/nice day, Zwei Hunde: two dogs, Drei Kinder: three children/three kids,
Vier Männer: four men, Viele Menschen: many people, Einige Frauen: some women/a few women/several women,
Spielende Kinder: playing children/children playing/kids playing,
Schlafendes Baby: sleeping baby/baby sleeping, Lächelnde Frau: smiling woman/woman smiling,
Im Park: in the park/at the park/in a park, Am Strand: on the beach/at the beach/on a beach,
Im Wasser: in the water/in water, Im Schnee: in the snow/in snow, Mit Freunden: with friends,
Bei Nacht: at night/by night, Ohne Helm: without a helmet/without helmet/no helmet,
Gitarre spielen: playing guitar/play guitar/playing the guitar/play the guitar,
Kinder tanzen: children dance/children dancing/kids dancing/kids dance/children are dancing,
Hund rennt: dog runs/dog running/dog is running, Frisches Obst: fresh fruit,
Kleine Stadt: small town/small city/little town
"""

Case = tuple[str, Callable[[str], bool]]  # a source, and the judge of its translation


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


def kept(frame: str, *fillers: str) -> Case:
    """Each filler must come out once, unchanged and as a word of its own."""
    patterns = [re.compile(rf"(?<!\w){re.escape(filler)}(?!\w)") for filler in fillers]
    return frame.format(*fillers), lambda output: all(len(p.findall(output)) == 1 for p in patterns)


def translated(item: str) -> Case:
    """Nothing may be added: no article, and no final stop."""
    source, answers = item.split(": ")
    return source, lambda output: output.lower() in answers.split("/")


def all_cases() -> dict[str, list[Case]]:
    people, places, numbers = items(PEOPLE), items(PLACES), items(NUMBERS)
    groups = zip(cycle(SEVERAL_FRAMES), people, people[7:] + people[:7], places, numbers)
    return {
        "Names as subject": [kept(frame, name) for frame in SUBJECT_FRAMES for name in people],
        "Names as object": [kept(frame, name) for frame in OBJECT_FRAMES for name in people],
        "Names as place": [kept(frame, name) for frame in PLACE_FRAMES for name in places],
        "Numbers": [kept(frame, number) for frame in NUMBER_FRAMES for number in numbers],
        "Three names and a number": [kept(*group) for group in groups],
        "Words alone": [translated(item) for item in items(WORDS)],
        "Two-word headings": [translated(item) for item in items(HEADINGS)],
    }


def report(translator: Translator, name: str, cases: Sequence[Case], show_misses: bool) -> None:
    outputs = translator.translate([source for source, _ in cases])
    misses = [
        (source, output) for (source, judge), output in zip(cases, outputs, strict=True) if not judge(output)
    ]
    right = len(cases) - len(misses)
    print(row(name, f"{right} of {len(cases)}", f"{right / len(cases):.0%}"))
    for source, output in misses if show_misses else []:
        print(f"    {source} -> {output}")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("model", metavar="MODEL", help="a run folder or a model folder")
    parser.add_argument("--misses", action="store_true", help="also print each wrong translation")
    arguments = parser.parse_args()
    translator = Translator.load(arguments.model)
    print(header("", "Right", "Share"))
    for name, cases in all_cases().items():
        report(translator, name, cases, arguments.misses)


if __name__ == "__main__":
    sys.exit(exit_status(main))
