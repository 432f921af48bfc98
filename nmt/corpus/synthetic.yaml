# The words of the demo's grammar, each as [English, German]. Their order decides which sentences are drawn.

# The two articles, and an adjective's ending after each: weak after `the`, and mixed after `a` and `my`.
cases:
  nominative:
    masculine: {the: der, a: ein, weak: e, mixed: er}
    feminine: {the: die, a: eine, weak: e, mixed: e}
    neuter: {the: das, a: ein, weak: e, mixed: es}
    plural: {the: die, a: eine, weak: en, mixed: en}
  accusative:
    masculine: {the: den, a: einen, weak: en, mixed: en}
    feminine: {the: die, a: eine, weak: e, mixed: e}
    neuter: {the: das, a: ein, weak: e, mixed: es}
    plural: {the: die, a: eine, weak: en, mixed: en}
  dative:
    masculine: {the: dem, a: einem, weak: en, mixed: en}
    feminine: {the: der, a: einer, weak: en, mixed: en}
    neuter: {the: dem, a: einem, weak: en, mixed: en}
    plural: {the: den, a: einen, weak: en, mixed: en}

nouns:
  - {singular: [dog, Hund], plural: [dogs, Hunde], gender: masculine}
  - {singular: [man, Mann], plural: [men, Männer], gender: masculine}
  - {singular: [bird, Vogel], plural: [birds, Vögel], gender: masculine}
  - {singular: [king, König], plural: [kings, Könige], gender: masculine}
  - {singular: [cat, Katze], plural: [cats, Katzen], gender: feminine}
  - {singular: [woman, Frau], plural: [women, Frauen], gender: feminine}
  - {singular: [mouse, Maus], plural: [mice, Mäuse], gender: feminine}
  - {singular: [cow, Kuh], plural: [cows, Kühe], gender: feminine}
  - {singular: [child, Kind], plural: [children, Kinder], gender: neuter}
  - {singular: [horse, Pferd], plural: [horses, Pferde], gender: neuter}
  - {singular: [girl, Mädchen], plural: [girls, Mädchen], gender: neuter}
  - {singular: [pig, Schwein], plural: [pigs, Schweine], gender: neuter}

# `plain` is the infinitive and the plural. Unless it says otherwise, a verb takes the accusative and `haben`.
verbs:
  - {plain: [see, sehen], singular: [sees, sieht], participle: [seen, gesehen]}
  - {plain: [find, finden], singular: [finds, findet], participle: [found, gefunden]}
  - {plain: [hear, hören], singular: [hears, hört], participle: [heard, gehört]}
  - {plain: [visit, besuchen], singular: [visits, besucht], participle: [visited, besucht]}
  - {plain: [paint, malen], singular: [paints, malt], participle: [painted, gemalt]}
  - {plain: [help, helfen], singular: [helps, hilft], participle: [helped, geholfen], case: dative}
  - {plain: [thank, danken], singular: [thanks, dankt], participle: [thanked, gedankt], case: dative}
  - {plain: [follow, folgen], singular: [follows, folgt], participle: [followed, gefolgt], case: dative,
     perfect: sein}

# Singular, then plural.
auxiliaries:
  haben: [[has, hat], [have, haben]]
  sein: [[has, ist], [have, sind]]
modals:
  - [[can, kann], [can, können]]
  - [[must, muss], [must, müssen]]

adjectives: [[small, klein], [old, alt], [young, jung], [clever, klug]]
adverbs: [[today, heute], [now, jetzt], [perhaps, vielleicht]]
openings: [[I know that, "ich weiß, dass"], [we ask whether, "wir fragen, ob"]]
