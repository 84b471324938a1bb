-- phpMyAdmin SQL Dump
-- version 5.2.1deb1+deb12u1
-- https://www.phpmyadmin.net/
--
-- Host: localhost
-- Generation Time: Jan 02, 2027 at 09:37 AM
-- Server version: 10.11.19-MariaDB-0+deb12u1-log
-- PHP Version: 8.2.37

SET SQL_MODE = "NO_AUTO_VALUE_ON_ZERO";
START TRANSACTION;
SET time_zone = "+00:00";


/*!40101 SET @OLD_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT */;
/*!40101 SET @OLD_CHARACTER_SET_RESULTS=@@CHARACTER_SET_RESULTS */;
/*!40101 SET @OLD_COLLATION_CONNECTION=@@COLLATION_CONNECTION */;
/*!40101 SET NAMES utf8mb4 */;

--
-- Database: `shop`
--

DELIMITER $$
--
-- Procedures
--
CREATE DEFINER=`root`@`localhost` PROCEDURE `add_item` (`wanted` VARCHAR(80))   BEGIN
    INSERT INTO items (name) VALUES (wanted);
END$$

--
-- Functions
--
CREATE DEFINER=`root`@`localhost` FUNCTION `gross` (`net` DECIMAL(20,4)) RETURNS DECIMAL(22,4)  BEGIN
    
    RETURN net * 1.25;
END$$

DELIMITER ;

-- --------------------------------------------------------

--
-- Table structure for table `audit`
--

CREATE TABLE `audit` (
  `item` int(11) DEFAULT NULL,
  `note` varchar(20) DEFAULT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;

-- --------------------------------------------------------

--
-- Stand-in structure for view `dear`
-- (See below for the actual view)
--
CREATE TABLE `dear` (
`id` int(11)
);

-- --------------------------------------------------------

--
-- Table structure for table `items`
--

CREATE TABLE `items` (
  `id` int(11) NOT NULL,
  `name` varchar(80) DEFAULT NULL COMMENT 'DEFINER=`a`@`b`; shop.items',
  `picture` blob DEFAULT NULL,
  `flags` bit(8) DEFAULT NULL,
  `price` decimal(20,4) DEFAULT NULL,
  `doubled` decimal(21,4) GENERATED ALWAYS AS (`price` * 2) VIRTUAL,
  `size` enum('S','L') DEFAULT NULL,
  `made` date DEFAULT NULL,
  `seen` timestamp(6) NULL DEFAULT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;

--
-- Dumping data for table `items`
--

INSERT INTO `items` (`id`, `name`, `picture`, `flags`, `price`, `size`, `made`, `seen`) VALUES
(1, 'Café 😀; -- /* # \"x\" O\'Dea \\', 0x00ff275c0d0a1a3bc328, b'00100111', 1234567890123456.7891, 'S', '2003-01-06', '2020-01-02 03:04:05.123456'),
(2, 'USE other;\r\nDELIMITER $$\nshop.items', '', b'01011100', 0.0001, '', '0000-00-00', NULL),
(3, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

--
-- Triggers `items`
--
DELIMITER $$
CREATE TRIGGER `runs_after` AFTER INSERT ON `items` FOR EACH ROW UPDATE audit SET note = CONCAT(note, ' 2nd') WHERE item = NEW.id
$$
DELIMITER ;
DELIMITER $$
CREATE TRIGGER `runs_first` AFTER INSERT ON `items` FOR EACH ROW BEGIN
    INSERT INTO shop.audit VALUES (NEW.id, 'créé;');
END
$$
DELIMITER ;

-- --------------------------------------------------------

--
-- Table structure for table `old; towns`
--

CREATE TABLE `old; towns` (
  `it's` varchar(20) NOT NULL
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;

--
-- Dumping data for table `old; towns`
--

INSERT INTO `old; towns` (`it's`) VALUES
('Liège'),
('Århus');

-- --------------------------------------------------------

--
-- Stand-in structure for view `priced`
-- (See below for the actual view)
--
CREATE TABLE `priced` (
`id` int(11)
,`gross` decimal(22,4)
);

-- --------------------------------------------------------

--
-- Structure for view `dear`
--
DROP TABLE IF EXISTS `dear`;

CREATE ALGORITHM=UNDEFINED DEFINER=`root`@`localhost` SQL SECURITY DEFINER VIEW `dear`  AS SELECT `priced`.`id` AS `id` FROM `priced` WHERE `priced`.`gross` > 1 ;

-- --------------------------------------------------------

--
-- Structure for view `priced`
--
DROP TABLE IF EXISTS `priced`;

CREATE ALGORITHM=UNDEFINED DEFINER=`root`@`localhost` SQL SECURITY DEFINER VIEW `priced`  AS SELECT `items`.`id` AS `id`, `gross`(`items`.`price`) AS `gross` FROM `items` WHERE `items`.`price` is not null ;

--
-- Indexes for dumped tables
--

--
-- Indexes for table `audit`
--
ALTER TABLE `audit`
  ADD KEY `item` (`item`);

--
-- Indexes for table `items`
--
ALTER TABLE `items`
  ADD PRIMARY KEY (`id`);

--
-- Indexes for table `old; towns`
--
ALTER TABLE `old; towns`
  ADD PRIMARY KEY (`it's`);

--
-- AUTO_INCREMENT for dumped tables
--

--
-- AUTO_INCREMENT for table `items`
--
ALTER TABLE `items`
  MODIFY `id` int(11) NOT NULL AUTO_INCREMENT, AUTO_INCREMENT=4;

--
-- Constraints for dumped tables
--

--
-- Constraints for table `audit`
--
ALTER TABLE `audit`
  ADD CONSTRAINT `audit_ibfk_1` FOREIGN KEY (`item`) REFERENCES `items` (`id`);

DELIMITER $$
--
-- Events
--
CREATE DEFINER=`root`@`localhost` EVENT `tidy` ON SCHEDULE EVERY 1 YEAR STARTS '2037-01-01 00:00:00' ON COMPLETION NOT PRESERVE ENABLE DO DELETE FROM audit$$

DELIMITER ;
COMMIT;

/*!40101 SET CHARACTER_SET_CLIENT=@OLD_CHARACTER_SET_CLIENT */;
/*!40101 SET CHARACTER_SET_RESULTS=@OLD_CHARACTER_SET_RESULTS */;
/*!40101 SET COLLATION_CONNECTION=@OLD_COLLATION_CONNECTION */;
