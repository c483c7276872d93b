// Finds the characters that draw nothing, and so can hide or reorder text. Those that an emoji or a word's spelling needs
// are not among them. The terminal has the same rules, in package safetext.
const { raw } = String;

const scripts = (...names) => `[${names.map(name => raw`\p{Script=${name}}`).join('')}]`;

const blank = raw`[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]`;
const pictograph = raw`[\p{Extended_Pictographic}\p{Emoji_Modifier}]`;
const rightToLeft = scripts('Arabic', 'Hebrew');
const joining = scripts('Arabic', 'Syriac', 'Devanagari', 'Bengali', 'Gurmukhi', 'Gujarati', 'Oriya', 'Tamil', 'Telugu', 'Kannada', 'Malayalam', 'Sinhala');

// The tags of the three regional flags that fonts draw. Any others after a black flag are hidden text.
const flags = ['gbeng', 'gbsct', 'gbwls'].map(code => Array.from(`${code}\x7f`, c => String.fromCodePoint(0xe0000 + c.charCodeAt(0))));
const flagTags = flags.flatMap(tags => tags.map((_, i) => raw`(?<=\u{1f3f4}${tags.slice(0, i).join('')})${tags.slice(i).join('')}`));

const needed = [
  raw`[\n\t]|\r\n`,
  raw`(?<=${pictograph})[\ufe0e\ufe0f]`,
  raw`(?<=[#*0-9])[\ufe0e\ufe0f]\u20e3`,
  raw`(?<=${pictograph}\ufe0f?)\u200d${pictograph}`,
  raw`(?<=${joining}\p{M}?)(?<!${blank})[\u200c\u200d]`,
  raw`(?<=${rightToLeft}\p{P}?)(?<!${blank})\u200f`,
  ...flagTags,
];

// unseen matches each run of them, as its one group.
export const unseen = new RegExp(`((?:(?=${blank})(?!${needed.join('|')})[^])+)`, 'gu');
