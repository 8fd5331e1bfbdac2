// Times a whole exchange, bytes in and out: exchange FIXTURE_FOLDER

import CA2AResponse
import Foundation

let folder = URL(filePath: CommandLine.arguments[1])
let key = try ChannelKey.generate()
let peer = try Peer.unattested(key.publicKey)

func medianSeconds(over period: Duration, of work: () throws -> Void) rethrows -> Double {
    let clock = ContinuousClock()
    let end = clock.now + period
    var times: [Duration] = []
    repeat {
        times.append(try clock.measure(work))
    } while clock.now < end
    return times.sorted()[times.count / 2] / .seconds(1)
}

var medians: [String: Double] = [:]
for size in ["typical", "medium", "large"] {
    let message = try Data(contentsOf: folder.appending(path: "\(size).message.json"))
    let body = try Data(contentsOf: folder.appending(path: "\(size).body.json"))
    let exchange = {
        let pending = try PendingResponse(peer: peer, message: message)
        let reply = try key.receive(pending.requestBytes).accept(body)
        _ = try pending.verify(status: reply.status, body: reply.bytes)
    }
    _ = try medianSeconds(over: .milliseconds(200), of: exchange)
    medians[size] = try medianSeconds(over: .seconds(1), of: exchange)
}

let results = folder.appending(path: "results")
try FileManager.default.createDirectory(at: results, withIntermediateDirectories: true)
try JSONEncoder().encode(medians).write(to: results.appending(path: "swift.json"))
