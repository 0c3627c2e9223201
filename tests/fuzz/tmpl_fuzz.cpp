#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/assert.hpp"
#include "tmpl/env_file.hpp"
#include "tmpl/template.hpp"

namespace berth::tmpl {
namespace {

// Far below the real budget, so that the fuzzer gets through many inputs.
constexpr uint64_t steps_per_input = 20'000;
constexpr uint64_t bytes_per_input = 256 << 10;

// What follows a line "===" is the answer to every lookup.
void render_with_answer(std::string_view bytes) {
  constexpr std::string_view divider = "\n===\n";
  const std::string_view text = bytes.substr(0, bytes.find(divider));
  const Parsed parsed = parse(text);
  BERTH_ASSERT((parsed.program != nullptr) != parsed.fault.has_value());
  if (!parsed.program) return;
  (void)unsupported_calls(*parsed.program);
  Inputs inputs{.steps = steps_per_input, .memory_bytes = bytes_per_input};
  const Rendering first = render(*parsed.program, inputs);
  BERTH_ASSERT(!first.fault || first.fault->line > 0);
  if (first.lookups.empty() || text.size() == bytes.size()) return;
  const Ref<Answer> answer = share(Answer{true, std::string(bytes.substr(text.size() + divider.size()))});
  for (const Lookup& lookup : first.lookups) {
    inputs.answers[lookup.query] = answer;
  }
  (void)render(*parsed.program, inputs);
}

}  // namespace
}  // namespace berth::tmpl

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  berth::tmpl::render_with_answer(bytes);
  (void)berth::tmpl::parse(bytes, {"[[", "-"});
  (void)berth::tmpl::parse_env_file(bytes);
  return 0;
}
