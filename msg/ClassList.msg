ClassInfo[] classes
