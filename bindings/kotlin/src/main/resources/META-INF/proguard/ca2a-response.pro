# JNA's native half finds its classes by name, and JNA finds our functions and structure fields
# by reflection.
-keep class com.sun.jna.** { *; }
-keep class ca2a.response.ffi.** extends com.sun.jna.Structure { *; }
-keepclasseswithmembers class ca2a.response.ffi.** { native <methods>; }
-keepattributes RuntimeVisibleAnnotations
-dontwarn java.awt.**
