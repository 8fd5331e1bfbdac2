internal import CA2AResponseBridge
import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// Puts one reply into a pipe, and declines whatever would make a second request.
///
/// Its state is touched only on the session's serial delegate queue.
final class ReplyReader: NSObject, URLSessionDataDelegate, @unchecked Sendable {
    private let pipe: ReplyPipe
    private let attempt: Attempt
    private var isSuspended = false
    private var isStopped = false

    init(pipe: ReplyPipe, attempt: Attempt) {
        self.pipe = pipe
        self.attempt = attempt
    }

    /// Suspends the task while the pipe is full, and cancels it once the pipe is closed.
    func keepPace(_ task: URLSessionTask) {
        if pipe.isClosed { stop(task) }
        guard !isStopped, Session.canSuspendTasks, pipe.isFull != isSuspended else { return }
        isSuspended.toggle()
        if isSuspended { task.suspend() } else { task.resume() }
    }

    private func stop(_ task: URLSessionTask) {
        guard !isStopped else { return }
        task.cancel()
        isStopped = true
    }

    func urlSession(
        _ session: URLSession, dataTask: URLSessionDataTask, didReceive response: URLResponse,
        completionHandler: @escaping @Sendable (URLSession.ResponseDisposition) -> Void
    ) {
        begin(response)
        completionHandler(.allow)
    }

    func urlSession(_ session: URLSession, dataTask: URLSessionDataTask, didReceive data: Data) {
        guard !isStopped else { return }
        begin(dataTask.response)
        pipe.append(data)
        keepPace(dataTask)
    }

    func urlSession(
        _ session: URLSession, task: URLSessionTask, didCompleteWithError error: (any Error)?
    ) {
        guard !isStopped else { return }
        isStopped = true
        if let error {
            attempt.cause = FaultName(error)
            pipe.finish(.failure(Interruption(error, of: task)))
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
                pipe.finish(.failure(.maybeSent(.other)))
                completionHandler(.cancelAuthenticationChallenge, nil)
            }
        #endif
    }

    /// Refuses a second send, for which libcurl needs a new body. This runs off the delegate queue.
    func urlSession(
        _ session: URLSession, task: URLSessionTask,
        needNewBodyStream completionHandler: @escaping @Sendable (InputStream?) -> Void
    ) {
        pipe.finish(.failure(.maybeSent(.other)))
        completionHandler(nil)
    }

    private func begin(_ response: URLResponse?) {
        guard let response = response as? HTTPURLResponse else {
            return pipe.finish(.failure(.maybeSent(.other)))
        }
        let contentType = response.value(forHTTPHeaderField: "Content-Type")
        pipe.begin(status: response.statusCode, contentType: contentType)
    }

    private func deliver(_ response: URLResponse?) {
        begin(response)
        pipe.finish(.success(()))
    }
}

extension FaultName {
    /// URLSession has one code for a wrong host name and for other untrusted certificates.
    fileprivate init?(_ error: any Error) {
        switch (error as? URLError)?.code {
        case .cannotFindHost, .dnsLookupFailed: self = .nameNotFound
        case .notConnectedToInternet: self = .unreachable
        case .serverCertificateHasUnknownRoot: self = .unknownAuthority
        case .serverCertificateHasBadDate, .serverCertificateNotYetValid:
            self = .certificateOutOfDate
        case .clientCertificateRequired, .clientCertificateRejected: self = .tlsRefused
        case .cannotParseResponse: self = .notHttp
        case .cannotDecodeRawData, .cannotDecodeContentData: self = .undecodable
        default: return nil
        }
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
