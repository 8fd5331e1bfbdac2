// swift-tools-version: 6.0

import PackageDescription

// `make swift-package` supplies the Rust library and the bridge's generated sources.
#if os(Linux)
    let nativeTargets: [Target] = [
        .systemLibrary(name: "CA2AResponseFFI"),
        .systemLibrary(name: "CA2AResponseCurl", providers: [.apt(["libcurl4-openssl-dev"])]),
    ]
    let transportDependencies: [Target.Dependency] = ["CA2AResponseCurl"]
    let linkerSettings: [LinkerSetting] = [
        .unsafeFlags(["-L", Context.packageDirectory + "/Libraries"]),
        .linkedLibrary("ca2a_response_ffi"),
    ]
#else
    let nativeTargets: [Target] = [
        .binaryTarget(name: "CA2AResponseFFI", path: "Libraries/CA2AResponseFFI.xcframework")
    ]
    let transportDependencies: [Target.Dependency] = []
    let linkerSettings: [LinkerSetting] = []
#endif

let package = Package(
    name: "CA2AResponse",
    platforms: [.iOS(.v16), .macOS(.v13)],
    products: [.library(name: "CA2AResponse", targets: ["CA2AResponse"])],
    targets: nativeTargets + [
        .target(
            name: "CA2AResponseBridge", dependencies: ["CA2AResponseFFI"],
            linkerSettings: linkerSettings),
        .target(
            name: "CA2AResponse", dependencies: ["CA2AResponseBridge"] + transportDependencies,
            resources: [.copy("PrivacyInfo.xcprivacy")]),
        .testTarget(name: "CA2AResponseTests", dependencies: ["CA2AResponse"]),
    ],
    swiftLanguageModes: [.v6]
)
