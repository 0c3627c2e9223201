#include "consul/mirror.hpp"

#include <utility>

namespace berth::consul {
namespace {

// The checks are listed at each look. The services change only through someone else's meddling.
constexpr Duration service_listing_interval = 3s;

}  // namespace

struct Mirror::ListedService {
  std::string name;
  ServiceDetails details;

  friend void read_custom_json(JsonNode node, ListedService& service) {
    read_json(node, service.details);
    if (const std::optional<JsonNode> found = node.find("Service")) read_json(*found, service.name);
  }
};

struct Mirror::ListedCheck {
  std::string service_id;
  std::string status;
  std::string output;
  BOOST_DESCRIBE_CLASS(ListedCheck, (), (service_id, status, output), (), ())

  client::CheckOutcome outcome() const {
    using client::CheckStatus;
    return {parse_enum<CheckStatus>(status).value_or(CheckStatus::critical),
            output.substr(0, client::max_check_output_bytes)};
  }
};

Mirror::Mirror(Executor& executor, const Api& api, std::string id_prefix, Owner owner,
               std::function<void(const Result<CheckOutcomes>&)> looked)
    : executor_(executor),
      api_(api),
      id_prefix_(std::move(id_prefix)),
      owner_(std::move(owner)),
      looked_(std::move(looked)) {
  look_within(0s);
}

void Mirror::look_within(Duration pause) {
  if (is_looking_ || next_look_ <= executor_.now() + pause) return;
  next_look_ = executor_.now() + pause;
  step_ = executor_.after(pause, [this] { look(); });
}

void Mirror::begin_write(const Change& change) {
  if (change.kind == Change::Kind::report_script) return;
  being_written_.insert(change.service_id);
  written_during_look_.insert(change.service_id);
  holdings_.try_emplace(change.service_id);
}

void Mirror::end_write(const Change& change, const Status& outcome, const Registration& sent) {
  if (being_written_.erase(change.service_id) == 0) return;
  Held& held = holdings_.at(change.service_id);
  if (!outcome) {
    const bool is_refused = outcome.error().kind != ErrorKind::unavailable;
    if (!is_refused) {
      held.name.clear();
    } else if (change.kind == Change::Kind::register_service && held.details == ServiceDetails()) {
      holdings_.erase(change.service_id);
    }
  } else if (change.kind == Change::Kind::remove_service) {
    holdings_.erase(change.service_id);
  } else if (change.kind == Change::Kind::remove_check) {
    held.check_ids.erase(change.check_id);
  } else {
    held.name = sent.name;
    held.details = sent.details;
    for (const auto& [offered_id, check] : sent.checks) {
      held.check_ids.insert(check.check_id);
    }
  }
}

void Mirror::look() {
  is_looking_ = true;
  written_during_look_ = being_written_;
  if (services_listed_at_ && executor_.now() - *services_listed_at_ < service_listing_interval) {
    return list_checks(std::nullopt);
  }
  step_ =
      api_.get<Map<ListedService>>("/v1/agent/services", [this](const Result<Map<ListedService>>& listed) {
        listed ? list_checks(ours_among(*listed)) : end_look(listed.error());
      });
}

void Mirror::list_checks(std::optional<Holdings> services) {
  auto answered = [this, services = std::move(services)](const Result<Map<ListedCheck>>& listed) mutable {
    if (!listed) return end_look(listed.error());
    if (services) take_services(*std::move(services));
    end_look(take_checks(*listed));
  };
  step_ = api_.get<Map<ListedCheck>>("/v1/agent/checks", std::move(answered));
}

Holdings Mirror::ours_among(const Map<ListedService>& listed) const {
  Holdings ours;
  for (const auto& [id, service] : listed) {
    if (id.starts_with(id_prefix_) && is_owned_by(service.details, owner_)) {
      ours[id] = {service.name, service.details};
    }
  }
  return ours;
}

void Mirror::take_services(Holdings listed) {
  for (const std::string& id : written_during_look_) {
    listed.erase(id);
    listed.insert(holdings_.extract(id));
  }
  holdings_ = std::move(listed);
  services_listed_at_ = executor_.now();
}

CheckOutcomes Mirror::take_checks(const Map<ListedCheck>& listed) {
  for (auto& [id, held] : holdings_) {
    if (!written_during_look_.contains(id)) held.check_ids.clear();
  }
  CheckOutcomes outcomes;
  for (const auto& [id, check] : listed) {
    const auto service = holdings_.find(check.service_id);
    if (service == holdings_.end() || !id.starts_with(check_id_prefix)) continue;
    if (!written_during_look_.contains(check.service_id)) service->second.check_ids.insert(id);
    outcomes[id] = check.outcome();
  }
  return outcomes;
}

void Mirror::end_look(const Result<CheckOutcomes>& outcomes) {
  is_looking_ = false;
  next_look_ = Instant::max();
  if (!outcomes) services_listed_at_.reset();
  looked_(outcomes);
}

}  // namespace berth::consul
