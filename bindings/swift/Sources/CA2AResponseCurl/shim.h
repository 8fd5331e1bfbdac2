// Typed forms of libcurl's variadic functions, which Swift cannot call.

#include <curl/curl.h>

static inline CURLcode ca2a_curl_set_long(CURL *curl, CURLoption option, long value) {
    return curl_easy_setopt(curl, option, value);
}

static inline CURLcode ca2a_curl_set_pointer(CURL *curl, CURLoption option, const void *value) {
    return curl_easy_setopt(curl, option, value);
}

static inline CURLcode ca2a_curl_set_sink(CURL *curl, CURLoption option, curl_write_callback sink) {
    return curl_easy_setopt(curl, option, sink);
}

static inline CURLcode ca2a_curl_set_roots(CURL *curl, const char *pem, size_t length) {
    struct curl_blob blob = {(void *)pem, length, CURL_BLOB_COPY};
    return curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &blob);
}

// `gate` runs once the connection is made, before any byte of the request leaves.
static inline CURLcode ca2a_curl_set_send_gate(CURL *curl, curl_prereq_callback gate) {
    return curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, gate);
}

// `gate` runs before each attempt to make a new connection.
static inline CURLcode ca2a_curl_set_connect_gate(CURL *curl, curl_sockopt_callback gate) {
    return curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, gate);
}

// Otherwise, giving up on a slow name lookup holds up every other transfer until it ends.
static inline void ca2a_curl_abandon_lookups(CURL *curl) {
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#endif
}

static inline void ca2a_curl_set_max_connections(CURLM *multi, long count) {
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, count);
}

static inline curl_socket_t ca2a_curl_socket(CURL *curl) {
    curl_socket_t socket = CURL_SOCKET_BAD;
    curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &socket);
    return socket;
}

static inline long ca2a_curl_get_long(CURL *curl, CURLINFO info) {
    long value = 0;
    curl_easy_getinfo(curl, info, &value);
    return value;
}

static inline long ca2a_curl_status(CURL *curl) {
    return ca2a_curl_get_long(curl, CURLINFO_RESPONSE_CODE);
}

static inline const char *ca2a_curl_content_type(CURL *curl) {
    const char *type = NULL;
    curl_easy_getinfo(curl, CURLINFO_CONTENT_TYPE, &type);
    return type;
}

// The next transfer of `multi` that has ended, if any, and in `result` how.
static inline CURL *ca2a_curl_next_done(CURLM *multi, CURLcode *result) {
    int queued = 0;
    const CURLMsg *message = curl_multi_info_read(multi, &queued);
    if (!message || message->msg != CURLMSG_DONE) return NULL;
    *result = message->data.result;
    return message->easy_handle;
}
