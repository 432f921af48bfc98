<?xml version="1.0" encoding="utf-8"?>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <string name="brand" translatable="false">Notebook</string>
    <!-- Shown at the start. -->
    <string name="open">Open a <b>file</b> &amp; don\'t wait</string>
    <string name="alias">@string/open</string>
    <string name="hello">"Hello, "<xliff:g id="name" example="Ann">%1$s</xliff:g>!</string>
    <string name="link"><![CDATA[Read <a href=\"x\">this</a> first]]></string>
    <string-array name="sizes">
        <item>Small</item>
        <item>Large</item>
    </string-array>
    <plurals name="files">
        <item quantity="one">One file</item>
        <item quantity="other">%d files</item>
    </plurals>
    <color name="red">#f00</color>
</resources>
