#pragma once

#include <curl/curl.h>

#include <atomic>
#include <memory>
#include <string>

namespace erne {

/// One libcurl handle, which keeps its connection, and whose work another thread can end.
class Transfer {
 public:
  using List = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

  Transfer();

  static List new_list() { return {nullptr, curl_slist_free_all}; }
  static void append(List& list, const std::string& line) {
    list.reset(curl_slist_append(list.release(), line.c_str()));
  }

  [[nodiscard]] CURL* handle() const { return handle_.get(); }
  CURLcode perform();
  /// For good. Any thread may call it.
  bool interrupt();

 private:
  std::atomic<bool> is_interrupted_ = false;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> transfers_{nullptr, curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{nullptr, curl_easy_cleanup};
};

}  // namespace erne
