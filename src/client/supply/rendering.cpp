#include "client/supply/rendering.hpp"

#include <algorithm>
#include <utility>

#include "base/random.hpp"
#include "client/supply/supply.hpp"
#include "tmpl/env_file.hpp"

namespace berth::client {
namespace {

bool has_text(const tmpl::Rendering& rendering) {
  return !rendering.fault && std::ranges::none_of(rendering.lookups, &tmpl::Lookup::missing);
}

}  // namespace

RenderOutcome render_template(const RenderOrder& order, tmpl::Inputs inputs) {
  const Template& spec = order.spec;
  tmpl::Delimiters delimiters;
  if (!spec.left_delim->empty()) delimiters.left = *spec.left_delim;
  if (!spec.right_delim->empty()) delimiters.right = *spec.right_delim;
  const tmpl::Parsed parsed = tmpl::parse(*spec.embedded_tmpl, delimiters);
  if (parsed.fault) return {.index = order.index, .fault = to_string(*parsed.fault)};

  const uint64_t task_seed = inputs.seed;
  const Timestamp now = inputs.now;
  inputs.seed = SeededRandom(task_seed + order.index).next();
  inputs.error_on_missing_key = *spec.err_missing_key;
  if (order.before) inputs.now = order.before->time;
  tmpl::Rendering rendering = tmpl::render(*parsed.program, inputs);
  if (order.before && has_text(rendering) && digest_of(rendering.text, task_seed) != order.before->digest) {
    inputs.now = now;
    rendering = tmpl::render(*parsed.program, inputs);
  }

  RenderOutcome outcome{.index = order.index, .lookups = rendering.lookups};
  if (rendering.fault) outcome.fault = to_string(*rendering.fault);
  if (!has_text(rendering)) return outcome;
  Result<StringMap> variables = *spec.envvars ? tmpl::parse_env_file(rendering.text) : StringMap();
  if (!variables) {
    outcome.fault = "its output cannot be read as variables: " + variables.error().message;
    return outcome;
  }
  outcome.file = {digest_of(rendering.text, task_seed), inputs.now};
  outcome.text = std::move(rendering.text);
  outcome.variables = *std::move(variables);
  return outcome;
}

}  // namespace berth::client
