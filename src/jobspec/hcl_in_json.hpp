#pragma once

#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "hcl/syntax.hpp"

namespace berth::jobspec {

// HCL's own JSON syntax, as in {"job": {"web": {"group": ...}}}, where every string is a template.
//
// Only the reader of a block knows whether an object in it is a block or a map, so the body offers
// each as both: an attribute, and blocks with `assigned` set.
class HclInJson {
 public:
  // Whether a JSON document has that form and not the API's.
  static bool recognises(const hcl::Expression& root);

  HclInJson(const hcl::Expression& root, Diagnostics& diagnostics);

  const hcl::Body& body() const { return body_; }

  // Moves each diagnostic that points into a template to its string in the file.
  void relocate(Diagnostics& diagnostics) const;

 private:
  hcl::ExpressionRef parse_embedded(const std::string& text, const hcl::Range& range);
  hcl::ExpressionRef with_templates(const hcl::ExpressionRef& json);
  hcl::Body variable_body(const hcl::Expression& object);
  void add_top_level(const hcl::Expression& key, const hcl::ExpressionRef& value);

  Diagnostics& diagnostics_;
  std::vector<hcl::Range> embedded_;
  hcl::Body body_;
};

}  // namespace berth::jobspec
