#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/assert.hpp"
#include "hcl/dynamic.hpp"
#include "hcl/hcl1.hpp"
#include "hcl/parser.hpp"
#include "hcl/value_json.hpp"
#include "hcl/variables.hpp"

namespace berth::hcl {
namespace {

// Far below the real budget, so that the fuzzer gets through many inputs.
constexpr uint64_t work_per_input = 20'000;

class SaltOnly final : public Environment {
 public:
  Result<std::string> random_bytes(size_t count) override { return std::string(count, 's'); }
};

void evaluate_all(const Body& body, const Scope& scope, Evaluator& evaluator) {
  for (const Attribute& attribute : body.attributes) {
    const std::optional<Value> value = evaluator.evaluate(*attribute.expression, scope);
    BERTH_ASSERT(value || has_errors(evaluator.diagnostics()));
    if (!value) continue;
    (void)value_to_json(*value);
    (void)convert(*value, Type::set(Type::any()));
  }
  for (const ExpandedBlock& block : expand_blocks(body, scope, evaluator)) {
    evaluate_all(*block.body, block.scope, evaluator);
  }
}

void read_as_job(std::string_view bytes, ParseOptions options) {
  Diagnostics diagnostics;
  const Body body = parse_file("job", bytes, diagnostics, options);
  SaltOnly environment;
  Evaluator evaluator(environment, diagnostics, Budget(work_per_input));
  evaluate_all(body, bind_variables(body, {.environment = {{"a", "[1]"}}}, evaluator), evaluator);
  BERTH_ASSERT(diagnostics.size() <= 2 * max_diagnostics);
  (void)render(diagnostics);
}

void read_as_agent_config(std::string_view bytes) {
  Diagnostics diagnostics;
  const Body body = parse_hcl1(load_source("agent", bytes, diagnostics), diagnostics);
  BERTH_ASSERT(constant_value(*body_as_expression(body)).has_value());
  for (const Block& block : body.blocks) {
    (void)with_labels(block, 2);
  }
}

}  // namespace
}  // namespace berth::hcl

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  berth::hcl::read_as_job(bytes, {});
  berth::hcl::read_as_job(bytes, {.hcl1 = true});
  berth::hcl::read_as_agent_config(bytes);
  return 0;
}
