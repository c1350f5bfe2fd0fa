#include "scheduler/report/page/page.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <ctime>
#include <map>
#include <regex>

#include "common/base/duration.hpp"
#include "common/base/text.hpp"
#include "scheduler/report/measures.hpp"
#include "scheduler/report/page/candidate_table.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/plot/markup.hpp"
#include "scheduler/report/wording.hpp"

namespace qrace {

// The build makes these from page.css and page.js.
extern const std::string_view kPageStyle;
extern const std::string_view kPageScript;

namespace {

constexpr std::size_t kMostNotes = 5;

/// Escaped, with each `qrace command` as code.
std::string with_code(const std::string& text) {
  static const std::regex command("`(qrace[ a-z-]*)`");
  return std::regex_replace(escaped(text), command, "<code>$1</code>");
}

std::string definitions(const std::vector<Statement>& statements) {
  std::string html = "<dl>\n";
  for (const auto& [label, text, cited] : statements) {
    if (text.empty()) continue;
    html += fmt::format("<dt{}>{}</dt><dd>{}</dd>\n", label == "caution" ? " class=\"caution\"" : "", escaped(label),
                        with_code(text));
  }
  return html + "</dl>\n";
}

std::string scope(const Log& log) {
  if (!study::certifies(log.study.config)) {
    return fmt::format("The rule \"{}\" gives no certificate.", name_of(log.study.config.rule));
  }
  return "These bounds assume that a candidate's trainings are independent draws from one distribution. "
         "The command \"qrace verify\" recomputes them from the log.";
}

std::string certificate(const Log& log) {
  const auto verdict = word_verdict(log);
  auto html = fmt::format("<header class=\"{}\">\n<p class=\"study\">qrace report · {}</p>\n<h1>{}</h1>\n{}",
                          name_of(log.standing.summary.status), escaped(log.study.file.filename().string()),
                          escaped(verdict.headline), definitions(verdict.lines()));
  if (is_final(log.standing.summary.status)) {
    html += fmt::format("<h2>To cite</h2>\n<blockquote id=\"citation\">{}</blockquote>\n", escaped(verdict.citation));
  }
  return html + fmt::format("<p class=\"note\">{}</p>\n</header>\n", escaped(scope(log)));
}

std::string figures(std::span<const Section> sections) {
  std::string html;
  int number = 0;
  for (const auto& section : sections) {
    html += fmt::format("<section>\n<h2>{}</h2>\n<div class=\"figures\">\n", escaped(section.title));
    for (const auto& figure : section.figures) {
      html += fmt::format("<figure id=\"{}\">{}<figcaption><b>Figure {}. {}.</b> {}</figcaption></figure>\n",
                          figure.name, figure.plot.svg(figure.title, figure.caption, true), ++number,
                          escaped(figure.title), escaped(figure.caption));
    }
    html += "</div>\n</section>\n";
  }
  return html;
}

/// What the table's columns mean.
std::vector<Statement> table_key(const Log& log) {
  const auto& guarantee = log.study.config.guarantee;
  std::vector<Statement> key;
  if (has_bound(log)) {
    key.push_back({fmt::format("beside {}", front_title(log)),
                   "How its trainings looked, which proves nothing. \"Tied\": they do not tell the two apart. \"Less "
                   "steady\": it had a better median but a worse tail."});
  }
  if (study::certifies(log.study.config)) {
    key.push_back({"at worst", fmt::format("Its ceiling: its true {} is no worse. All of these hold together.",
                                           criterion_name(guarantee))});
    key.push_back({"at best", fmt::format("Its floor: its true {} is no better. These are not simultaneous intervals: "
                                          "each holds on its own, and {} may be wrong.",
                                          rival_criterion_name(guarantee),
                                          guarantee.top_share > 0 ? "a quarter of them" : "a few in a hundred")});
    key.push_back({"why it left",
                   fmt::format("A candidate is eliminated once its \"at best\" cannot beat the bound{}, or beats it by "
                               "at most the tolerance of {}. It may still be tied with the winner.",
                               has_bound(log) ? " of " + format_bound(log) : "", describe_tolerance(guarantee))});
  }
  if (has_weights(log.study)) key.push_back({"weights", "The model's trainable parameters."});
  key.push_back({"seconds", log.metrics.empty()
                                ? "The median time of one training."
                                : "The median time of one training. The columns after it are medians of "
                                  "the other numbers that trainings gave."});
  if (log.metrics.size() > kMostMetricColumns) key.back().text += " qrace report --csv has those left out here.";
  return key;
}

std::string table(const Digest& digest) {
  // With no "<" in it, no text can end the element that holds it.
  const auto data = boost::replace_all_copy(json_text(candidate_table(digest)), "<", "\\u003c");
  return fmt::format(R"(<section id="candidates">
<h2>Every candidate</h2>
<p class="note">{}</p>
<noscript><p>This table needs JavaScript. qrace report --top N prints the ranking.</p></noscript>
<div class="controls">
<input type="search" aria-label="Search the candidates" placeholder="Search: adamw  width=8  runs>100">
<span role="status"></span>
<button class="previous">Previous</button><button class="next">Next</button>
</div>
<div class="scroll"><table><thead></thead><tbody></tbody></table></div>
<div class="note">{}</div>
<script type="application/json">{}</script>
</section>
)",
                     escaped(sampling_caveat(digest.log)), definitions(table_key(digest.log)), data);
}

std::string endings(const Log& log) {
  std::array<std::uint64_t, protocol::kEndingNames.size()> counts{};
  for (const auto& run : log.runs) ++counts[static_cast<int>(run.ending)];
  std::string text;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i])
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", with_commas(counts[i]), protocol::kEndingNames[i]);
  }
  return text;
}

std::string history(const Log& log) {
  double seconds = 0;
  for (const auto& start : log.starts) seconds += start.seconds;
  const std::time_t began = log.starts.front().unix_time;
  std::tm calendar{};
  gmtime_r(&began, &calendar);
  std::array<char, 64> date{};
  std::strftime(date.data(), date.size(), "%F %R UTC", &calendar);
  return fmt::format("{} from {}, over {}; the last had {} for {} at a time", format_duration(seconds), date.data(),
                     counted(log.starts.size(), "start"), counted(log.starts.back().workers, "worker"),
                     counted(log.starts.back().slots, "training"));
}

/// The commonest reasons that trainers gave for failing.
std::string failures(const Log& log) {
  std::map<std::string_view, std::uint64_t> counts;
  for (const auto& note : log.notes) ++counts[note.text];
  std::vector<std::pair<std::string_view, std::uint64_t>> common(counts.begin(), counts.end());
  std::ranges::stable_sort(common, std::greater(), [](const auto& entry) { return entry.second; });
  common.resize(std::min(common.size(), kMostNotes));
  std::string html;
  for (const auto& [text, count] : common) {
    html += fmt::format("<p class=\"note\">{}:</p><pre>{}</pre>\n", counted(count, "training"), escaped(text));
  }
  return html.empty() ? html : "<details><summary>Why trainings failed</summary>\n" + html + "</details>\n";
}

std::string provenance(const Log& log) {
  const auto& settings = log.study.settings;
  return fmt::format(
      "<section>\n<h2>Provenance</h2>\n{}{}<details><summary>The study "
      "file</summary><pre>{}</pre></details>\n</section>\n",
      definitions({{"guarantee", describe_parameters(settings.at("guarantee"))},
                   {"race", fmt::format("{}, seed {}", describe_parameters(settings.at("race")), log.study.seed)},
                   {"data", describe_parameters(settings.at("data"))},
                   {"fingerprint", log.data_fingerprint},
                   {"trainings", endings(log)},
                   {"time", history(log)},
                   {"back end", log.backend},
                   {"software", log.starts.back().versions}}),
      failures(log), escaped(log.study.text));
}

}  // namespace

std::string html_page(const Digest& digest, std::span<const Section> sections) {
  return fmt::format(R"({}{}</title>
<style>
{}</style>
</head>
<body>
{}{}{}{}<script>
{}</script>
</body>
</html>
)",
                     kPageOpening, escaped(digest.log.study.file.filename().string()), kPageStyle,
                     certificate(digest.log), figures(sections), table(digest), provenance(digest.log), kPageScript);
}

}  // namespace qrace
