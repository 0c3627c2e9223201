#include "api/metrics.hpp"

#include <cmath>
#include <map>

#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace berth::api {
namespace {

// Prometheus drops a whole scrape for one bad byte.
void append_label_value(std::string& out, std::string_view value) {
  const bool is_text = is_valid_utf8(value);
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') out += '\\';
    const bool is_bad = !is_text && static_cast<unsigned char>(c) >= 0x80;
    out += c == '\n' ? 'n' : is_bad ? '?' : c;
  }
}

void write_metric(JsonWriter& out, const Metric& metric) {
  const auto number = [&](std::string_view key, double value) {
    out.key(key);
    out.number(value);
  };
  out.begin_object();
  out.key("Name");
  out.string(metric.name);
  if (metric.kind == MetricKind::gauge) {
    number("Value", metric.value);
  } else {
    // Nomad's form describes the increments of an interval. Here the total so far is the only one.
    number("Count", 1);
    number("Rate", 0);
    for (const std::string_view key : {"Sum", "Min", "Max", "Mean"}) {
      number(key, metric.value);
    }
    number("Stddev", 0);
  }
  out.key("Labels");
  out.begin_object();
  for (const auto& [name, value] : metric.labels) {
    out.key(name);
    out.string(value);
  }
  out.end_object();
  out.end_object();
}

}  // namespace

MetricWriter MetricWriter::under(std::string_view prefix) const {
  MetricWriter inner = *this;
  inner.prefix_.append(prefix).append(".");
  return inner;
}

MetricWriter MetricWriter::with(const Labels& labels) const {
  MetricWriter inner = *this;
  inner.labels_.insert(inner.labels_.end(), labels.begin(), labels.end());
  return inner;
}

void MetricWriter::add(std::string_view name, MetricKind kind, double value) const {
  if (std::isfinite(value)) metrics_->push_back({prefix_ + std::string(name), kind, labels_, value});
}

Labels job_labels(const std::string& job_id, const std::string& parent_id) {
  Labels labels = {{"job", job_id}};
  if (parent_id.empty()) return labels;
  labels.emplace_back("parent_id", parent_id);
  for (const std::string kind : {"dispatch", "periodic"}) {
    const std::string start = fmt::format("{}/{}-", parent_id, kind);
    if (job_id.starts_with(start)) labels.emplace_back(kind + "_id", job_id.substr(start.size()));
  }
  return labels;
}

bool MetricFilter::admits(std::string_view name) const {
  std::string_view best;
  for (const std::string_view rule : rules) {
    if (!rule.empty() && rule.size() >= best.size() && name.starts_with(rule.substr(1))) best = rule;
  }
  return best.empty() ? admits_others : best.front() == '+';
}

std::string to_prometheus(const Metrics& metrics) {
  // The lines of one name must stand together.
  std::map<std::string_view, std::string> families;
  for (const Metric& metric : metrics) {
    const std::string name = replace_all(metric.name, ".", "_");
    std::string& lines = families[metric.name];
    if (lines.empty()) {
      lines = fmt::format("# TYPE {} {}\n", name, metric.kind == MetricKind::gauge ? "gauge" : "counter");
    }
    lines += name;
    char separator = '{';
    for (const auto& [label, value] : metric.labels) {
      lines.append(1, std::exchange(separator, ',')).append(label).append("=\"");
      append_label_value(lines, value);
      lines += '"';
    }
    lines += fmt::format("{} {}\n", metric.labels.empty() ? "" : "}", metric.value);
  }
  std::string text;
  for (const auto& [name, lines] : families) {
    text += lines;
  }
  return text;
}

std::string to_nomad_json(const Metrics& metrics, Timestamp now) {
  JsonWriter out;
  const auto write_list = [&](std::string_view key, MetricKind kind) {
    out.key(key);
    out.begin_array();
    for (const Metric& metric : metrics) {
      if (metric.kind == kind) write_metric(out, metric);
    }
    out.end_array();
  };
  out.begin_object();
  out.key("Timestamp");
  // As Go prints a time.
  const std::string time = format_timestamp(std::chrono::floor<std::chrono::seconds>(now));
  out.string(replace_all(replace_all(time, "T", " "), "Z", " +0000 UTC"));
  write_list("Gauges", MetricKind::gauge);
  write_list("Counters", MetricKind::counter);
  for (const std::string_view unused : {"Points", "Samples"}) {
    out.key(unused);
    out.raw("[]");
  }
  out.end_object();
  return out.take();
}

}  // namespace berth::api
