"""Texts of the kinds that trouble a tokenizer."""

LONG = " ".join(f"Firing number {count} took the kiln to {900 + 7 * count} degrees." for count in range(90))

TEXTS = [
    "A kiln fires soft clay into something hard, small and lasting.",
    "",
    "  spaces   around\tand\nbetween  ",
    "Ça coûte très cher, señor: naïve Grüße aus Köln!",
    "窯は柔らかい粘土を硬い陶器に変える。窑把软泥烧成陶器。가마는 흙을 굽는다.",
    "I love it 😍🔥 but the 👨‍👩‍👧 don't…",
    "Печь обжигает глину. الفرن يحرق الطين",
    "What a dull, badly made film.",
    LONG,
]

PAIRS = [
    ("How hot is a kiln?", "Stoneware is fired at about 1,250 degrees."),
    ("How hot is a kiln?", "Trains to the coast leave every hour."),
    ("How hot is a kiln?", LONG),
    (LONG, "How hot is a kiln?"),
    (LONG, LONG + " And once more."),
]
