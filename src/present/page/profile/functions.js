// The table of functions.
import { make, makeDot } from "../common/dom.js";
import { matcherOf } from "../common/search.js";
import { barCell, nameCell, Table } from "../common/table.js";
import { grouped, percent } from "../common/words.js";
import { contextColor } from "./colors.js";

// With fewer samples, decimals would claim more than they know.
export const FEW_SAMPLES = 100;

/** @param {number} samples */
export function decimalsFor(samples) {
  return samples < FEW_SAMPLES ? 0 : 2;
}

export class FunctionTable {
  /**
   * @param {import("./data.js").Profile} profile
   * @param {import("./state.js").Change} change
   */
  constructor(profile, change) {
    this.profile = profile;
    this.whole = 0;
    this.decimals = 2;
    this.table = new Table(
      this.columns(),
      (order, reversed) => change({ order, reversed }),
      (picked) => change({ picked }),
    );
  }

  /** @param {number} period */
  share(period) {
    return [barCell(percent(period, this.whole, this.decimals), period / this.whole)];
  }

  /** @returns {import("../common/table.js").Column<import("./tally.js").FunctionRow>[]} */
  columns() {
    return [{
      key: "self",
      title: "Self",
      className: "share",
      cell: ({ label, self }) => (label.inlined ? [] : this.share(self)),
      compare: (a, b) => b.self - a.self,
    }, {
      key: "total",
      title: "Total",
      className: "share",
      cell: ({ total }) => this.share(total),
      compare: (a, b) => b.total - a.total,
    }, {
      key: "samples",
      title: "Samples",
      className: "count",
      cell: ({ label, samples }) => [label.inlined ? "" : grouped(samples)],
      compare: (a, b) => b.samples - a.samples,
    }, {
      key: "name",
      title: "Function",
      className: "function",
      cell: ({ label }) => [make(
        "div",
        "cell",
        makeDot(contextColor(this.profile.contexts[label.context])),
        nameCell(label.shortName, label.name),
        make("small", "", label.inlined ? "inlined" : ""),
      )],
      compare: (a, b) => a.name.localeCompare(b.name),
    }, {
      key: "binary",
      title: "Binary",
      className: "binary",
      cell: ({ label }) => [Object.assign(make("span", "", label.binary), { title: label.binary })],
      compare: (a, b) => a.label.binary.localeCompare(b.label.binary),
    }];
  }

  /** @param {import("./figures.js").Figures} figures */
  show({ state, rows, zoomed }) {
    const matches = matcherOf(state.search.trim()) || (() => true);
    this.whole = zoomed.periods[0];
    this.decimals = decimalsFor(zoomed.counts[0]);
    this.table.show(rows.filter(({ name }) => matches(name)), state);
  }
}
