#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hcl/dynamic.hpp"
#include "hcl/evaluator.hpp"
#include "jobspec/place.hpp"

namespace berth::jobspec {

enum class Dialect {
  hcl2,
  hcl1,
  json,  // See "jobspec/hcl_in_json.hpp".
};

// What every block of one file is read with.
struct Context {
  hcl::Evaluator& evaluator;
  Dialect dialect = Dialect::hcl2;
  // The hint for a name that is unknown in a block of the given type but right elsewhere, or "".
  std::function<std::string(std::string_view name, std::string_view block_type)> hint_if_misplaced;

  void error(const hcl::Range& range, std::string problem, std::string hint = "") const;
  void warn(const hcl::Range& range, std::string problem, std::string hint = "") const;
  // Whether a limit was passed. That has been reported, and nothing more should be read.
  bool has_given_up() const;
};

struct Argument {
  std::string_view name;
  hcl::Value value;  // Never null.
  hcl::Range name_range;
  hcl::Range range;
};

// Hands out the arguments and blocks of one body by name, and in the end reports what nobody asked for.
// The names must outlive it.
class BlockReader {
 public:
  BlockReader(const Context& context, const hcl::ExpandedBlock& block, Place& place);

  const Context& context() const { return context_; }
  const hcl::ExpandedBlock& block() const { return block_; }
  Place& place() const { return place_; }

  // Nothing if it is absent or null, or if evaluating it failed.
  std::optional<Argument> argument(std::string_view name, bool required = false);
  // Those with the right number of labels, which is 0 or 1. The others are reported.
  std::vector<hcl::ExpandedBlock> blocks(std::string_view name, size_t labels);
  // The first, with any others reported.
  std::optional<hcl::ExpandedBlock> single_block(std::string_view name, size_t labels = 0);
  // Accepts blocks that are read elsewhere.
  void allow_blocks(std::string_view name) { block_names_.push_back(name); }

  void report_repeat(const hcl::ExpandedBlock& block, const hcl::Range& first) const;
  void report_unknown() const;

  // Every name that was asked for.
  std::vector<std::string_view> known_names() const;

 private:
  bool has_labels(const hcl::ExpandedBlock& block, size_t count) const;
  bool is_also_block(const hcl::Attribute& attribute) const;
  void report_unknown_arguments() const;
  void report_unknown_blocks() const;
  void report_unknown_name(std::string_view kind, std::string_view name, const hcl::Range& range) const;

  const Context& context_;
  const hcl::ExpandedBlock& block_;
  Place& place_;
  std::vector<hcl::ExpandedBlock> inner_;
  std::vector<std::string_view> argument_names_;
  std::vector<std::string_view> block_names_;
};

}  // namespace berth::jobspec
