#include "jobspec/hcl_in_json.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/text.hpp"
#include "hcl/parser.hpp"

namespace berth::jobspec {
namespace {

using hcl::Expression;
using hcl::ExpressionRef;

// No file can have a name that starts so. An index into embedded_ follows.
constexpr std::string_view embedded_prefix{"\0", 1};
constexpr std::string_view comment_key = "//";

bool is_json_object(const ExpressionRef& json) {
  return json->form == hcl::Form::object;
}

// The object, or the objects of a list that holds nothing else.
std::vector<ExpressionRef> objects_in(const ExpressionRef& json) {
  if (is_json_object(json)) return {json};
  if (json->form == hcl::Form::tuple && std::ranges::all_of(json->operands, is_json_object))
    return json->operands;
  return {};
}

template <class Visit>
void for_each_member(const Expression& object, Visit visit) {
  for (size_t i = 0; i + 1 < object.operands.size(); i += 2) {
    const Expression& key = *object.operands[i];
    if (key.value.as_string() != comment_key) visit(key, object.operands[i + 1]);
  }
}

hcl::Attribute attribute_of(const Expression& key, ExpressionRef value) {
  return {key.value.as_string(), key.range, std::move(value)};
}

template <class MakeBody>
void add_blocks(hcl::Body& body, const Expression& key, const ExpressionRef& value, MakeBody make_body) {
  for (const ExpressionRef& object : objects_in(value)) {
    body.blocks.push_back({.type = key.value.as_string(),
                           .type_range = key.range,
                           .body = make_body(*object),
                           .assigned = true});
  }
}

// For the labelled blocks that the HCL library reads itself.
template <class MakeBody>
void add_labelled_blocks(hcl::Body& body, const Expression& key, const ExpressionRef& value,
                         MakeBody make_body) {
  for (const ExpressionRef& by_label : objects_in(value)) {
    for_each_member(*by_label, [&](const Expression& label, const ExpressionRef& content) {
      for (const ExpressionRef& object : objects_in(content)) {
        body.blocks.push_back({.type = key.value.as_string(),
                               .type_range = key.range,
                               .labels = {{label.value.as_string(), label.range}},
                               .body = make_body(*object)});
      }
    });
  }
}

hcl::Body attributes_of(const Expression& object) {
  hcl::Body body{.range = object.range};
  for_each_member(object, [&](const Expression& key, const ExpressionRef& value) {
    body.attributes.push_back(attribute_of(key, value));
  });
  return body;
}

hcl::Body body_of(const Expression& object);

hcl::Body dynamic_body(const Expression& object) {
  hcl::Body body{.range = object.range};
  for_each_member(object, [&](const Expression& key, const ExpressionRef& value) {
    if (key.value.as_string() == "content") return add_blocks(body, key, value, body_of);
    if (key.value.as_string() != "iterator" || !value->value.is_string()) {
      return body.attributes.push_back(attribute_of(key, value));
    }
    const Expression word{
        .form = hcl::Form::variable, .range = value->range, .name = value->value.as_string()};
    body.attributes.push_back(attribute_of(key, std::make_shared<const Expression>(word)));
  });
  return body;
}

hcl::Body body_of(const Expression& object) {
  hcl::Body body{.range = object.range};
  for_each_member(object, [&](const Expression& key, const ExpressionRef& value) {
    if (key.value.as_string() == "dynamic" && !objects_in(value).empty()) {
      return add_labelled_blocks(body, key, value, dynamic_body);
    }
    body.attributes.push_back(attribute_of(key, value));
    add_blocks(body, key, value, body_of);
  });
  return body;
}

// The template as a quoted one of the native syntax. What is inside ${ } and %{ } stays as it is.
std::string as_quoted_template(std::string_view text) {
  std::string quoted = "\"";
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (depth > 0) {
      depth += int{c == '{'} - int{c == '}'};
    } else if (c == '{' && i > 0 && (text[i - 1] == '$' || text[i - 1] == '%')) {
      const bool is_escaped = i > 1 && text[i - 2] == text[i - 1];
      depth = is_escaped ? 0 : 1;
    } else if (c == '\n') {
      quoted += "\\n";
      continue;
    } else if (c == '"' || c == '\\') {
      quoted += '\\';
    }
    quoted += c;
  }
  return quoted + '"';
}

}  // namespace

bool HclInJson::recognises(const Expression& root) {
  if (root.form != hcl::Form::object) return false;
  bool has_job = false;
  bool holds_only_blocks = true;
  for_each_member(root, [&](const Expression& key, const ExpressionRef& value) {
    if (key.value.as_string() != "job") return;
    for (const ExpressionRef& by_name : objects_in(value)) {
      has_job = true;
      for_each_member(*by_name, [&](const Expression&, const ExpressionRef& job) {
        holds_only_blocks = holds_only_blocks && !objects_in(job).empty();
      });
    }
  });
  return has_job && holds_only_blocks;
}

HclInJson::HclInJson(const Expression& root, Diagnostics& diagnostics) : diagnostics_(diagnostics) {
  body_.range = root.range;
  for_each_member(root,
                  [&](const Expression& key, const ExpressionRef& value) { add_top_level(key, value); });
}

void HclInJson::add_top_level(const Expression& key, const ExpressionRef& value) {
  const std::string& name = key.value.as_string();
  if (objects_in(value).empty()) {
    body_.attributes.push_back(attribute_of(key, value));
  } else if (name == "variable") {
    add_labelled_blocks(body_, key, value, [&](const Expression& object) { return variable_body(object); });
  } else if (name == "variables") {
    add_blocks(body_, key, value, attributes_of);
  } else {
    add_blocks(body_, key, with_templates(value), name == "locals" ? attributes_of : body_of);
  }
}

// A default is taken as it is, and a type is an expression in a string.
hcl::Body HclInJson::variable_body(const Expression& object) {
  hcl::Body body{.range = object.range};
  for_each_member(object, [&](const Expression& key, const ExpressionRef& value) {
    const std::string& name = key.value.as_string();
    if (name == "validation") return add_blocks(body, key, with_templates(value), attributes_of);
    const bool is_type = name == "type" && value->value.is_string();
    body.attributes.push_back(
        attribute_of(key, is_type ? parse_embedded(value->value.as_string(), value->range) : value));
  });
  return body;
}

ExpressionRef HclInJson::parse_embedded(const std::string& text, const hcl::Range& range) {
  const std::string name = std::string(embedded_prefix) + std::to_string(embedded_.size());
  embedded_.push_back(range);
  const ExpressionRef parsed =
      hcl::parse_expression(std::make_shared<const hcl::Source>(name, text), diagnostics_);
  return parsed ? parsed : hcl::make_literal({}, range);
}

// Keys stay as they are.
ExpressionRef HclInJson::with_templates(const ExpressionRef& json) {
  if (json->value.is_string()) {
    const std::string& text = json->value.as_string();
    const bool is_plain = text.find("${") == std::string::npos && text.find("%{") == std::string::npos;
    return is_plain ? json : parse_embedded(as_quoted_template(text), json->range);
  }
  Expression copy = *json;
  const size_t step = is_json_object(json) ? 2 : 1;
  for (size_t i = step - 1; i < copy.operands.size(); i += step) {
    copy.operands[i] = with_templates(copy.operands[i]);
    copy.height = std::max(copy.height, copy.operands[i]->height + 1);
  }
  return std::make_shared<const Expression>(std::move(copy));
}

void HclInJson::relocate(Diagnostics& diagnostics) const {
  for (Diagnostic& diagnostic : diagnostics) {
    if (!diagnostic.at.file.starts_with(embedded_prefix)) continue;
    const auto index = static_cast<size_t>(parse_integer(diagnostic.at.file.substr(1)).value_or(-1));
    if (index >= embedded_.size()) continue;
    Diagnostic in_file = hcl::error_at(embedded_[index], "");
    diagnostic.at = std::move(in_file.at);
    diagnostic.source_line = std::move(in_file.source_line);
  }
}

}  // namespace berth::jobspec
