import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// Reads one reply up to a limit, and declines whatever would make a second request.
///
/// Its state is touched only on the session's serial delegate queue.
final class ReplyReader: NSObject, URLSessionDataDelegate, @unchecked Sendable {
    typealias Continuation = AsyncStream<Result<TransportReply, Interruption>>.Continuation

    private let limit: Int
    /// Only the first result counts.
    private let result: Continuation
    private var body = Data()
    private var isStopped = false

    init(limit: Int, result: Continuation) {
        self.limit = limit
        self.result = result
    }

    func stop(_ task: URLSessionTask) {
        guard !isStopped else { return }
        isStopped = true
        task.cancel()
    }

    func urlSession(_ session: URLSession, dataTask: URLSessionDataTask, didReceive data: Data) {
        guard !isStopped else { return }
        body.append(data.prefix(limit - body.count))
        if body.count == limit {
            deliver(dataTask.response)
            stop(dataTask)
        }
    }

    func urlSession(
        _ session: URLSession, task: URLSessionTask, didCompleteWithError error: (any Error)?
    ) {
        guard !isStopped else { return }
        isStopped = true
        if let error {
            result.yield(.failure(Interruption(error, of: task)))
        } else {
            deliver(task.response)
        }
    }

    func urlSession(
        _ session: URLSession, task: URLSessionTask,
        willPerformHTTPRedirection response: HTTPURLResponse, newRequest request: URLRequest,
        completionHandler: @escaping @Sendable (URLRequest?) -> Void
    ) {
        #if canImport(FoundationNetworking)
            // FoundationNetworking traps if the handler is called for a cancelled task.
            guard !isStopped else { return }
        #endif
        completionHandler(nil)
    }

    func urlSession(
        _ session: URLSession, task: URLSessionTask,
        didReceive challenge: URLAuthenticationChallenge,
        completionHandler: @escaping @Sendable (URLSession.AuthChallengeDisposition, URLCredential?)
            -> Void
    ) {
        #if canImport(FoundationNetworking)
            // On Linux this is a 401 whose body has already arrived. Calling the handler would
            // hang, cancel the task or send the request again.
            deliver(task.response)
            stop(task)
        #else
            switch challenge.protectionSpace.authenticationMethod {
            case NSURLAuthenticationMethodServerTrust, NSURLAuthenticationMethodClientCertificate:
                completionHandler(.performDefaultHandling, nil)
            default:
                // The request has left by now, and any answer but cancelling may send it again.
                result.yield(.failure(.maybeSent(.other)))
                completionHandler(.cancelAuthenticationChallenge, nil)
            }
        #endif
    }

    /// Refuses a second send, for which libcurl needs a new body. This runs off the delegate queue.
    func urlSession(
        _ session: URLSession, task: URLSessionTask,
        needNewBodyStream completionHandler: @escaping @Sendable (InputStream?) -> Void
    ) {
        result.yield(.failure(.maybeSent(.other)))
        completionHandler(nil)
    }

    private func deliver(_ response: URLResponse?) {
        guard let response = response as? HTTPURLResponse else {
            result.yield(.failure(.maybeSent(.other)))
            return
        }
        result.yield(.success(TransportReply(status: response.statusCode, body: body)))
    }
}

extension Interruption {
    /// Keeps the error's code alone: its text may quote the peer.
    fileprivate init(_ error: any Error, of task: URLSessionTask) {
        let fault: Fault =
            switch (error as? URLError)?.code {
            case .cannotFindHost, .dnsLookupFailed, .cannotConnectToHost, .badURL, .unsupportedURL:
                .connect
            case .serverCertificateUntrusted, .serverCertificateHasUnknownRoot,
                .serverCertificateHasBadDate, .serverCertificateNotYetValid:
                .tls
            default:
                .other
            }
        let isUnsent = fault != .other && task.countOfBytesSent == 0 && task.response == nil
        self = isUnsent ? .beforeSending(fault) : .maybeSent(fault)
    }
}
