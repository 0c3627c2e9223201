#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/time.hpp"

// Figures about an agent, and their two forms of text.
namespace berth::api {

using Labels = std::vector<std::pair<std::string, std::string>>;

enum class MetricKind : uint8_t { gauge, counter };

struct Metric {
  std::string name;  // With dots, as in "nomad.client.uptime".
  MetricKind kind = MetricKind::gauge;
  Labels labels;
  double value = 0;
};

using Metrics = std::vector<Metric>;

// Adds metrics that share the start of their names, and their labels.
class MetricWriter {
 public:
  explicit MetricWriter(Metrics& metrics) : metrics_(&metrics) {}

  MetricWriter under(std::string_view prefix) const;
  MetricWriter with(const Labels& labels) const;

  template <class Number>
  void gauge(std::string_view name, Number value) const {
    add(name, MetricKind::gauge, static_cast<double>(value));
  }
  template <class Number>
  void counter(std::string_view name, Number value) const {
    add(name, MetricKind::counter, static_cast<double>(value));
  }

 private:
  void add(std::string_view name, MetricKind kind, double value) const;

  Metrics* metrics_;
  std::string prefix_;
  Labels labels_;
};

inline double seconds_in(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

// `job` and, for a child, `parent_id` with `dispatch_id` or `periodic_id`.
Labels job_labels(const std::string& job_id, const std::string& parent_id);

struct MetricFilter {
  std::vector<std::string> rules;  // "+prefix" or "-prefix". The longest that matches decides.
  bool admits_others = true;

  bool admits(std::string_view name) const;
};

// The text format 0.0.4.
std::string to_prometheus(const Metrics& metrics);
std::string to_nomad_json(const Metrics& metrics, Timestamp now);

}  // namespace berth::api
