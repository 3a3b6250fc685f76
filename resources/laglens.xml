<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-laglens-project">
    <comment>laglens project</comment>
    <sub-class-of type="application/json"/>
    <icon name="laglens"/>
    <glob pattern="*.laglens"/>
  </mime-type>
</mime-info>
