#include "base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "base/unicode.h"

namespace erne {
namespace {

constexpr uint32_t kMostGroups = 255;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// What one thread matches with.
struct Matcher {
  static constexpr size_t kMostStackBytes = size_t{32} << 20U;
  static constexpr uint32_t kMostSteps = 10'000'000;

  Owned<pcre2_match_data> data{pcre2_match_data_create(kMostGroups + 1, nullptr), pcre2_match_data_free};
  Owned<pcre2_jit_stack> stack{pcre2_jit_stack_create(size_t{32} << 10U, kMostStackBytes, nullptr),
                               pcre2_jit_stack_free};
  Owned<pcre2_match_context> context{pcre2_match_context_create(nullptr), pcre2_match_context_free};

  Matcher() {
    pcre2_jit_stack_assign(context.get(), nullptr, stack.get());
    pcre2_set_match_limit(context.get(), kMostSteps);
    pcre2_set_heap_limit(context.get(), kMostStackBytes >> 10U);
  }
};

PCRE2_SPTR bytes_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()); }

/// `\p{Alpha}` and its like are POSIX's classes, and `\p{IsHan}` has a prefix that PCRE does not know.
std::string property_for(std::string_view name, bool negated, bool in_class) {
  constexpr std::array<std::string_view, 13> kPosix{"Lower", "Upper", "ASCII", "Alpha", "Digit",  "Alnum", "Punct",
                                                    "Graph", "Print", "Blank", "Cntrl", "XDigit", "Space"};
  constexpr std::array<std::pair<std::string_view, std::string_view>, 10> kOtherNames{{{"IsLetter", "L"},
                                                                                       {"javaLetter", "L"},
                                                                                       {"IsDigit", "Nd"},
                                                                                       {"javaDigit", "Nd"},
                                                                                       {"javaLetterOrDigit", "Xan"},
                                                                                       {"IsPunctuation", "P"},
                                                                                       {"IsControl", "Cc"},
                                                                                       {"javaLowerCase", "Lowercase"},
                                                                                       {"javaUpperCase", "Uppercase"},
                                                                                       {"javaWhitespace", "Xsp"}}};
  const auto* other = std::ranges::find(kOtherNames, name, [](const auto& names) { return names.first; });
  if (!std::ranges::contains(kPosix, name))
    return fmt::format("\\{}{{{}}}", negated ? 'P' : 'p',
                       other != kOtherNames.end() ? other->second : name.substr(name.starts_with("Is") ? 2 : 0));
  const std::string posix = fmt::format("[:{}{}:]", negated ? "^" : "", to_lower(name));
  return in_class ? posix : "[" + posix + "]";
}

struct Translated {
  std::string pattern;
  /// As in `[a-z&&[^b]]`.
  bool combines_classes = false;
  /// Java's flag U, which to PCRE means something else.
  bool has_unicode_classes = false;
};

/// Of `\uD83D`, or 0.
uint32_t escaped_unit(std::string_view java) {
  uint32_t unit = 0;
  const bool is_whole = java.starts_with("\\u") && java.size() >= 6 &&
                        std::from_chars(&java[2], &java[5] + 1, unit, 16).ptr == &java[5] + 1;
  return is_whole ? unit : 0;
}

/// Takes a character that is written by its number, and returns the size of that.
size_t translate_character(std::string_view java, Translated& out) {
  if (java[1] == '0') {
    const size_t size =
        std::min({java.find_first_not_of("01234567", 2), java.size(), size_t{java.substr(2) < "4" ? 5U : 4U}});
    out.pattern += fmt::format("\\o{{{}}}", java.substr(1, size - 1));
    return size;
  }
  const uint32_t high = escaped_unit(java);
  const uint32_t low = escaped_unit(java.substr(6));
  const bool is_pair = high >> 10U == 0x36 && low >> 10U == 0x37;
  out.pattern += is_pair ? fmt::format("\\x{{{:x}}}", 0x10000 + ((high & 0x3FFU) << 10U) + (low & 0x3FFU))
                         : fmt::format("\\x{{{}}}", java.substr(2, 4));
  return is_pair ? 12 : 6;
}

/// Takes the start of `(?iu)` or `(?U:`, and returns its size.
size_t translate_flags(std::string_view java, Translated& out) {
  const size_t size = std::min(java.find_first_not_of("idmsuxU-", 2), java.size());
  for (const char flag : java.substr(0, size)) {
    if (flag != 'U' && flag != 'u' && flag != 'd') out.pattern += flag;
    out.has_unicode_classes = out.has_unicode_classes || flag == 'U';
  }
  return size;
}

Translated from_java(std::string_view java) {
  Translated out;
  for (size_t depth = 0; !java.empty();) {
    size_t size = java[0] == '\\' ? 2 : 1;
    if (java.starts_with("\\Q")) size = std::min(java.find("\\E"), java.size() - 2) + 2;
    if ((java.starts_with("\\u") && java.size() >= 6) || java.starts_with("\\0")) {
      size = translate_character(java, out);
    } else if (depth == 0 && java.starts_with("(?")) {
      size = translate_flags(java, out);
    } else if ((java.starts_with("\\p{") || java.starts_with("\\P{")) && java.contains('}')) {
      size = java.find('}') + 1;
      out.pattern += property_for(java.substr(3, size - 4), java[1] == 'P', depth > 0);
    } else {
      out.combines_classes = out.combines_classes || (depth > 0 && (java[0] == '[' || java.starts_with("&&")));
      depth = java[0] == '[' ? depth + 1 : java[0] == ']' && depth > 0 ? depth - 1 : depth;
      // To Java, a dash after a set such as \w is a dash.
      const bool ends_set = depth > 0 && java.size() > 2 && java[0] == '\\' &&
                            std::string_view("wWdDsS").contains(java[1]) && java[2] == '-';
      out.pattern.append(java.substr(0, size)).append(ends_set ? "\\-" : "");
      size += ends_set ? 1 : 0;
    }
    java.remove_prefix(std::min(size, java.size()));
  }
  return out;
}

}  // namespace

Result<Regex> Regex::compile(std::string_view pattern, std::string_view flags) {
  const Translated translated = from_java(pattern);
  uint32_t options = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | (translated.combines_classes ? PCRE2_ALT_EXTENDED_CLASS : 0);
  options |= translated.has_unicode_classes ? PCRE2_UCP : 0;
  for (const char flag : flags) {
    if (!std::string_view("icnm").contains(flag))
      return error("bad-arguments", "{} are no flags of a pattern", quote(flags))
          .with_help("choose from i, c, n and m");
    if (flag == 'c') options &= ~PCRE2_CASELESS;
    options |= flag == 'i' ? PCRE2_CASELESS : flag == 'n' ? PCRE2_DOTALL : flag == 'm' ? PCRE2_MULTILINE : 0;
  }
  const Owned<pcre2_compile_context> context(pcre2_compile_context_create(nullptr), pcre2_compile_context_free);
  pcre2_set_newline(context.get(), PCRE2_NEWLINE_ANYCRLF);
  int problem = 0;
  size_t offset = 0;
  pcre2_code* code =
      pcre2_compile(bytes_of(translated.pattern), translated.pattern.size(), options, &problem, &offset, context.get());
  if (code == nullptr) {
    std::array<PCRE2_UCHAR, 256> message{};
    pcre2_get_error_message(problem, message.data(), message.size());
    return error("bad-arguments", "{} is no regular expression: {}", quote(pattern),
                 reinterpret_cast<const char*>(message.data()))
        .with_help("put a backslash before a sign such as ( or [ that is meant as itself");
  }
  Regex regex;
  regex.code_ = std::shared_ptr<pcre2_code>(code, pcre2_code_free);
  uint32_t groups = 0;
  pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &groups);
  if (groups > kMostGroups) return error("too-large", "a pattern has at most {} groups", kMostGroups);
  regex.groups_ = groups;
  // Where this fails, the pattern is interpreted.
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
  return regex;
}

bool Regex::matches(std::string_view name) const {
  thread_local const Matcher matcher;
  const std::string text = replace_invalid_utf8(name);
  return pcre2_match(static_cast<const pcre2_code*>(code_.get()), bytes_of(text), text.size(), 0,
                     PCRE2_ANCHORED | PCRE2_ENDANCHORED, matcher.data.get(),
                     matcher.context.get()) != PCRE2_ERROR_NOMATCH;
}

bool Regex::Search::find() {
  thread_local const Matcher matcher;
  if (next_ > text_.size()) return false;
  const int found = pcre2_match(static_cast<const pcre2_code*>(regex_.code_.get()), bytes_of(text_), text_.size(),
                                next_, PCRE2_NO_UTF_CHECK, matcher.data.get(), matcher.context.get());
  gave_up_ = found < PCRE2_ERROR_NOMATCH;
  if (found < 0) return false;
  bounds_ = pcre2_get_ovector_pointer(matcher.data.get());
  next_ = end() + (begin() < end() ? 0 : std::max<size_t>(first_character(text_.substr(end())).size(), 1));
  return true;
}

std::optional<std::string_view> Regex::Search::group(size_t number) const {
  if (number > regex_.groups_ || bounds_[2 * number] == PCRE2_UNSET) return std::nullopt;
  return text_.substr(bounds_[2 * number], bounds_[2 * number + 1] - bounds_[2 * number]);
}

Status Regex::Search::status() const {
  if (!gave_up_) return {};
  return error("bad-row", "the pattern takes too many steps on this value")
      .with_help("avoid a repetition inside another, such as (a+)+");
}

Result<Regex::Replacement> Regex::replacement(std::string_view text) const {
  Replacement made{{{}}};
  for (std::string_view rest = text; !rest.empty();) {
    if (rest[0] != '$') {
      if (rest[0] == '\\' && rest.size() > 1) rest.remove_prefix(1);
      made.parts.back().text += rest[0];
      rest.remove_prefix(1);
      continue;
    }
    int64_t number = -1;
    size_t size = 1;
    if (rest.starts_with("${") && rest.contains('}')) {
      size = rest.find('}') + 1;
      number = pcre2_substring_number_from_name(static_cast<const pcre2_code*>(code_.get()),
                                                bytes_of(std::string(rest.substr(2, size - 3))));
    }
    // A further digit counts only while there is such a group.
    for (; !rest.starts_with("${") && size < rest.size() && is_digit(rest[size]); ++size) {
      const int64_t longer = std::max<int64_t>(number, 0) * 10 + (rest[size] - '0');
      if (size > 1 && std::cmp_greater(longer, groups_)) break;
      number = longer;
    }
    if (number < 0 || std::cmp_greater(number, groups_)) {
      return error("bad-arguments", "{} refers to a group that the pattern lacks", quote(text))
          .with_help("write \\$ for a dollar sign");
    }
    made.parts.back().group = number;
    made.parts.emplace_back();
    rest.remove_prefix(size);
  }
  return made;
}

Status Regex::replace(std::string_view text, const Replacement& with, bool only_first, size_t most_bytes,
                      std::string& out) const {
  Search search(*this, text);
  size_t done = 0;
  for (bool goes_on = true; goes_on && search.find(); goes_on = !only_first && out.size() <= most_bytes) {
    out += text.substr(done, search.begin() - done);
    for (const Replacement::Part& part : with.parts) {
      if (out.size() <= most_bytes)
        out.append(part.text).append(part.group ? search.group(*part.group).value_or("") : "");
    }
    done = search.end();
  }
  out += text.substr(done);
  return search.status();
}

Result<std::vector<std::string_view>> Regex::split(std::string_view text, std::optional<size_t> most_pieces) const {
  std::vector<std::string_view> pieces;
  Search search(*this, text);
  size_t done = 0;
  while (pieces.size() + 1 < most_pieces.value_or(SIZE_MAX) && search.find()) {
    if (search.end() == 0) continue;
    pieces.push_back(text.substr(done, search.begin() - done));
    done = search.end();
  }
  ERNE_TRY(search.status());
  pieces.push_back(text.substr(done));
  while (!most_pieces && !pieces.empty() && pieces.back().empty()) pieces.pop_back();
  return pieces;
}

}  // namespace erne
