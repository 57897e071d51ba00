const UNITS = { bp: 1, k: 1e3, kb: 1e3, m: 1e6, mb: 1e6 };
const REGION = /^(.+):\s*([\d,]*\.?\d+)\s*(bp|[km]b?)?\s*(?:(?:-|–|\.\.)\s*([\d,]*\.?\d+)\s*(bp|[km]b?)?)?$/i;
const USUAL = { PIP: "0", SIGNAL: ".", ERRCODE: "." };
const FLANK_BASES = 250e3;
const FLANK_VARIANTS = 25; // whichever reaches further

/** Columns of text, one cell to a line and quoted as in the tables' files, become rows. */
function rowsOf(columns) {
  const rows = [];
  for (const [name, text] of Object.entries(columns)) {
    let index = 0;
    for (const [, quoted, plain] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^\n]*))\n/g)) {
      (rows[index++] ??= {})[name] = plain ?? quoted.replaceAll('""', '"');
    }
  }
  return rows;
}

async function unpackLookup(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const content = await new Response(stream).json();
  const chromosomes = content.chromosomes.map((name, index) => (
    { name, offset: content.offsets[index], variants: [], genes: [] }
  ));
  const [variants, genes] = [rowsOf(content.variants), rowsOf(content.genes)];
  let position = 0;
  for (const variant of variants) {
    position += Number(variant.STEP);
    const chromosome = chromosomes[variant.CHROMOSOME];
    const height = -Math.log10(variant.P); // NaN for a variant that was skipped
    chromosome.variants.push(Object.assign(variant, { chromosome, position, height }, USUAL));
  }
  for (const rare of rowsOf(content.rare)) Object.assign(variants[rare.ROW], rare);
  for (const gene of genes) {
    const chromosome = chromosomes[gene.CHROMOSOME];
    chromosome.genes.push(Object.assign(gene, { chromosome, start: +gene.START, end: +gene.END }));
  }
  return { threshold: content.threshold, ends: content.ends, chromosomes, variants, genes };
}

function chromosomeNamed(lookup, name) {
  const key = (text) => text.trim().toLowerCase().replace(/^chr(?=.)/, "").replace(/^0+(?=\d+$)/, "");
  return lookup.chromosomes.find((chromosome) => key(chromosome.name) === key(name));
}

/** A view of a span with its flanks. */
function around(chromosome, start, end = start) {
  const before = chromosome.variants.filter((variant) => variant.position < start).slice(-FLANK_VARIANTS);
  const after = chromosome.variants.filter((variant) => variant.position > end).slice(0, FLANK_VARIANTS);
  return {
    chromosome,
    start: Math.max(Math.min(start - FLANK_BASES, before[0]?.position ?? start), 0),
    end: Math.max(end + FLANK_BASES, after.at(-1)?.position ?? end),
  };
}

function variantView(variant) {
  return { ...around(variant.chromosome, variant.position), variant };
}

/** 4:100-110 Mb, chr4:100,000,000-110,000,000, or one position. */
function regionView(lookup, query) {
  const [, name, first, firstUnit, last, lastUnit] = query.match(REGION) ?? [];
  const chromosome = name && chromosomeNamed(lookup, name);
  if (!chromosome) return undefined;
  const bases = (text, unit = "bp") => Math.round(text.replaceAll(",", "") * UNITS[unit.toLowerCase()]);
  const ends = [bases(first, firstUnit ?? lastUnit), bases(last ?? first, lastUnit ?? firstUnit)];
  const [start, end] = ends.sort((one, other) => one - other);
  if (start < end) return { chromosome, start, end };
  const variant = chromosome.variants.find((other) => other.position === start);
  return { ...around(chromosome, start), variant };
}

function findView(lookup, query) {
  const matches = (name) => name.toLowerCase() === query.toLowerCase();
  const variant = lookup.variants.find(({ ID }) => matches(ID));
  if (variant) return variantView(variant);
  const gene = lookup.genes.find(({ NAME }) => matches(NAME));
  if (gene) return { ...around(gene.chromosome, gene.start, gene.end), gene };
  const chromosome = chromosomeNamed(lookup, query);
  if (chromosome) return { chromosome, start: 0, end: (chromosome.variants.at(-1)?.position ?? 0) + 1 };
  return regionView(lookup, query);
}

function namesHolding(lookup, query) {
  const names = [...lookup.genes.map(({ NAME }) => NAME), ...lookup.variants.map(({ ID }) => ID)];
  return names.filter((name) => name.toLowerCase().includes(query.toLowerCase()));
}

/** The best variant near a share of the Manhattan plot's width, or failing that the nearest. */
function variantNear(lookup, share, reach) {
  const [start, end] = lookup.ends;
  const excess = ({ chromosome, position }) => (
    Math.max(Math.abs((chromosome.offset + position - start) / (end - start) - share), reach)
  );
  const isBetter = (one, other) => (excess(other) - excess(one) || (one.height || 0) - (other.height || 0)) > 0;
  return lookup.variants.reduce((best, variant) => (isBetter(variant, best) ? variant : best));
}
