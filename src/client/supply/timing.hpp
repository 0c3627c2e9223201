#pragma once

#include <optional>

#include "base/random.hpp"
#include "client/supply/settings.hpp"
#include "client/vault_service.hpp"
#include "model/task_files.hpp"

// When to retry, renew and render. Pure. Chance spreads the calls of tasks that started together.
namespace berth::client {

// Between two fractions of `whole`.
Duration some_part_of(Duration whole, double least, double most, Random& random);

// `failures` counts from 1.
Duration pause_after_failures(int failures, const Backoff& backoff, Random& random);

struct Lease {
  Timestamp asked_at;
  Term term;
  Duration full_ttl{};  // What it was first granted.
  bool operator==(const Lease&) const = default;

  Lease renewed(Timestamp now, Term granted) const { return {now, granted, full_ttl}; }
  bool has_ended(Timestamp now) const { return term.ttl > 0s && now >= saturating_add(asked_at, term.ttl); }
};
BOOST_DESCRIBE_STRUCT(Lease, (), (asked_at, term, full_ttl))

struct LeaseStep {
  bool renews = false;  // If not, it is time to get another.
  Duration delay{};
};

inline constexpr Duration reread_interval = 5min;

LeaseStep next_step(const Lease& lease, Timestamp now, Random& random);

RenderWait wait_of(const Template& spec, const TemplateSettings& settings);

}  // namespace berth::client
