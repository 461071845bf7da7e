import unhomoglyph from "unhomoglyph";

/** A name's UTS #39 skeletons, lowercased and uppercased. Two names read alike if either pair is equal. */
export function skeletons(name: string): [lower: string, upper: string] {
  const skeleton = (text: string) => unhomoglyph(text.normalize("NFD")).normalize("NFD");
  const plain = name.normalize("NFKC");
  return [skeleton(plain.toLowerCase()), skeleton(plain.toUpperCase())];
}

export function readAlike(a: string, b: string): boolean {
  const [lower, upper] = skeletons(b);
  return skeletons(a).some((skeleton, index) => skeleton === (index === 0 ? lower : upper));
}
