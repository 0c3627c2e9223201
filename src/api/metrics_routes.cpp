#include "api/metrics_routes.hpp"

#include <utility>

namespace berth::api {
namespace {

struct Scrape {
  Executor& executor;
  Ref<MetricsSetup> setup;
  Call call;
  bool wants_prometheus = false;
  std::vector<MetricsJob> jobs;
};

void answer_scrape(Scrape scrape) {
  const auto render = [jobs = std::move(scrape.jobs), labels = scrape.setup->labels,
                       filter = scrape.setup->filter, as_text = scrape.wants_prometheus,
                       now = scrape.executor.wall_time()] {
    Metrics metrics;
    for (const MetricsJob& job : jobs) {
      job(MetricWriter(metrics).with(labels));
    }
    std::erase_if(metrics, [&](const Metric& metric) { return !filter.admits(metric.name); });
    return as_text ? to_prometheus(metrics) : to_nomad_json(metrics, now);
  };
  compute(scrape.executor, render, [call = scrape.call, as_text = scrape.wants_prometheus](std::string body) {
    if (!as_text) return call.reply_json(std::move(body));
    call.responder()->send(
        {200, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}, std::move(body)});
  });
}

void ask_next_source(Scrape scrape) {
  if (scrape.jobs.size() == scrape.setup->sources.size()) return answer_scrape(std::move(scrape));
  scrape.setup->sources[scrape.jobs.size()]([scrape](Result<MetricsJob> job) mutable {
    if (!job) return scrape.call.fail(job.error());
    scrape.jobs.push_back(std::move(*job));
    ask_next_source(std::move(scrape));
  });
}

}  // namespace

Routes metrics_routes(Executor& executor, MetricsSetup setup) {
  const auto handle = [&executor, setup = share(std::move(setup))](const Call& call) {
    const bool wants_prometheus = call.text("format") == "prometheus";
    if (wants_prometheus && !setup->offers_prometheus) {
      Response off = error_response(invalid("this format is off; set telemetry.prometheus_metrics = true"));
      off.status = 415;
      return call.responder()->send(std::move(off));
    }
    ask_next_source({executor, setup, call, wants_prometheus});
  };
  return {{Verb::get, "/v1/metrics", "", handle}};
}

}  // namespace berth::api
